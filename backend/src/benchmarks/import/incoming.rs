//! The runs of one file, and storing those of them that are new.

use sqlx::AnyConnection;

use crate::benchmarks::{run::Run, store};

/// What is stored as the raw output of the earlier runs of a CSV file.
const SHARED_OUTPUT: &[u8] =
    b"This run is one of several in a CSV file, which is kept with the last of them.\n";

/// A file that has been read, and is yet to be stored.
pub struct Incoming {
    pub run: Run,
    /// The same output under the same labels is one run, however it was saved.
    pub(super) fingerprint: String,
    pub(super) raw: Vec<u8>,
    /// The other runs of a CSV file with figures over time, each with its fingerprint.
    pub(super) earlier: Vec<(Run, String)>,
}

impl Incoming {
    pub(super) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.earlier.iter().map(|(run, _)| run).chain([&self.run])
    }

    /// Returns the stored run, and whether anything in the file was new.
    pub async fn store(self, db: &mut AnyConnection) -> sqlx::Result<(Run, bool)> {
        let mut has_new_runs = false;
        for (run, fingerprint) in &self.earlier {
            has_new_runs |= store::insert(&mut *db, run, fingerprint, SHARED_OUTPUT).await?;
        }

        if let Some(stored) = self.find_duplicate_with_note(db).await? {
            return Ok((stored, has_new_runs));
        }
        if store::insert(&mut *db, &self.run, &self.fingerprint, &self.raw).await? {
            return Ok((self.run, true));
        }

        let stored = store::by_fingerprint(db, &self.run.system, &self.fingerprint).await?;
        Ok((stored, has_new_runs))
    }

    /// Release 0.1.0 counted the note in a fingerprint, so such a run is found by its output.
    async fn find_duplicate_with_note(&self, db: &mut AnyConnection) -> sqlx::Result<Option<Run>> {
        let Run { system, facts, .. } = &self.run;
        if facts.note.is_none() {
            return Ok(None);
        }

        for fingerprint in store::fingerprints_by_output(db, system, &self.raw).await? {
            let stored = store::by_fingerprint(db, system, &fingerprint).await?;

            let has_same_labels = stored.facts.ran_at == facts.ran_at
                && stored.facts.stack == facts.stack
                && stored.facts.hostlist == facts.hostlist
                && stored.facts.nodes == facts.nodes;
            if has_same_labels {
                return Ok(Some(stored));
            }
        }
        Ok(None)
    }
}
