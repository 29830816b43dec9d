//! What an import found. It is stored whole or not at all.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use anyhow::{Result, anyhow, ensure};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::{config::Config, secret};
use hpc_portal_shared::words;
use serde_json::Value;
use sqlx::AnyPool;

use super::arrival::Arrivals;
use crate::{
    audit, benchmarks,
    content::{Proposal, media, records::Kind, revisions, store::Change},
};

#[derive(Default)]
pub struct Bundle {
    items: Vec<Incoming>,
    /// A name, who may read it, its bytes, and whether it may replace another of that name.
    uploads: Vec<(String, Visibility, Vec<u8>, bool)>,
    pub(super) redirects: Vec<(Kind, String, String)>,
    pub(super) benchmarks: Vec<benchmarks::import::Incoming>,
    /// For each item and upload of an export, the hash of what it was made from.
    pub(super) versions: BTreeMap<String, String>,
    overwrites: bool,
    notes: Vec<String>,
}

pub struct Incoming {
    pub kind: Kind,
    pub slug: String,
    pub title: String,
    pub(super) record: Value,
    /// The record as it is stored.
    pub(super) body: String,
    pub(super) states_readers: bool,
    pub publish: bool,
    /// What did not convert.
    pub notes: Vec<String>,
}

impl Incoming {
    pub(super) fn hold_back(&mut self, why: &str) {
        self.publish = false;
        self.notes.push(format!("{why}, so the file is only a draft."));
    }
}

pub struct Report {
    /// Each with whether it was new or changed.
    pub items: Vec<(Incoming, bool)>,
    pub uploads: usize,
    pub notes: Vec<String>,
}

impl Bundle {
    pub(super) fn add(
        &mut self,
        kind: Kind,
        slug: &str,
        record: &Value,
        publish: bool,
        config: &Config,
    ) -> Result<&mut Incoming> {
        kind.check_slug(slug).map_err(|why| anyhow!("rename it: {why}"))?;
        let is_twin = |other: &Incoming| {
            (other.kind, other.slug.as_str(), other.publish) == (kind, slug, publish)
        };
        ensure!(
            !self.items.iter().any(is_twin),
            "something else in this import also becomes {}; rename one",
            kind.url(slug)
        );
        let Proposal { title, record, states_readers, .. } =
            Proposal::read(kind, record, config).map_err(|why| anyhow!(why))?;
        let position = self.items.len();
        self.items.push(Incoming {
            kind,
            slug: slug.to_owned(),
            title,
            body: kind.body_of(&record).map_err(|why| anyhow!(why))?,
            record,
            states_readers,
            publish,
            notes: Vec::new(),
        });
        Ok(&mut self.items[position])
    }

    pub(super) fn add_upload(
        &mut self,
        name: String,
        visibility: Visibility,
        bytes: &[u8],
        may_replace: bool,
    ) -> Result<()> {
        ensure!(
            self.uploads.iter().all(|(other, ..)| *other != name),
            "another file in this import also becomes {name}; rename one"
        );
        self.uploads.push((name, visibility, bytes.to_vec(), may_replace));
        Ok(())
    }

    pub(super) fn note(&mut self, path: &str, note: &str) {
        self.notes.push(format!("{path}: {note}"));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.uploads.is_empty()
    }

    /// The files then count as they are, also over later edits and over fewer readers.
    pub fn overwriting(self, overwrites: bool) -> Self {
        Self { overwrites, ..self }
    }

    pub async fn store(mut self, db: &AnyPool, author: audit::Actor<'_>) -> sqlx::Result<Report> {
        let mut change = Change::begin(db, author).await?;
        let mut report = Report { items: Vec::new(), uploads: 0, notes: self.notes };
        let mut arrivals = Arrivals {
            overwrites: self.overwrites,
            versions: self.versions,
            addresses: self.items.iter().map(|item| (item.kind, item.slug.clone())).collect(),
            created: BTreeSet::new(),
            deleted: audit::subjects_of(change.connection(), "deleted").await?,
        };

        // A draft must end up later than what is published, and a page takes the readers of the one above.
        self.items.sort_by_key(|item| (item.slug.matches('/').count(), !item.publish));
        for mut item in self.items {
            let is_changed = arrivals.store(&mut change, &mut item).await?;
            report.items.push((item, is_changed));
        }
        for (event, _) in report.items.iter_mut().filter(|(item, _)| item.kind == Kind::Event) {
            note_unknown_systems(&mut change, event).await?;
        }

        for (name, stated, bytes, may_replace) in &self.uploads {
            let hash = secret::hash(bytes);
            let mut readers = *stated;

            if let Some(old) = media::find(change.connection(), name).await? {
                let exported = arrivals.versions.get(&format!("media/{name}"));
                let is_newer_on_site = exported == Some(&hash)
                    || (old.origin() == media::Origin::UploadsPage && exported != Some(&old.hash));
                if old.hash != hash && (!may_replace || (is_newer_on_site && !self.overwrites)) {
                    let why = if !may_replace {
                        "Another upload has this name, and was kept."
                    } else if exported == Some(&hash) {
                        "It was replaced on the site after this file was made. That upload is kept."
                    } else {
                        "Another upload has this name, and was kept. The file differs from it."
                    };
                    report.notes.push(format!("{name}: {why}"));
                    continue;
                }
                if old.visibility() > readers && !self.overwrites {
                    readers = old.visibility();
                    report
                        .notes
                        .push(format!("{name}: It is for {} only, as before.", readers.who()));
                }
                if old.hash == hash && (!may_replace || old.visibility() == readers) {
                    continue;
                }
            } else if !self.overwrites && arrivals.deleted.contains(&format!("media/{name}")) {
                readers = Visibility::Staff;
                report
                    .notes
                    .push(format!("{name}: It was deleted on the site, so it is for staff only."));
            }
            media::put(&mut change, name, readers, bytes, media::Origin::Import).await?;
            report.uploads += 1;
        }

        for (kind, old, new) in &self.redirects {
            if !change.history(*kind, new).await?.is_empty() {
                let before = revisions::moved_to(change.connection(), *kind, old).await?;
                if before.is_none() || (self.overwrites && before.as_ref() != Some(new)) {
                    change.redirect(*kind, old, new).await?;
                    change.audit("redirected", &format!("{}/{old}", kind.name()), new).await?;
                }
            }
        }
        for run in self.benchmarks {
            let (run, is_new) = run.store(change.connection()).await?;
            if is_new {
                change.audit("imported", &format!("benchmarks/{}", run.system), &run.id).await?;
            }
        }
        change.commit().await.map(|()| report)
    }
}

/// They are not refused, since an export can hold an old event of a system that is gone.
async fn note_unknown_systems(change: &mut Change<'_>, event: &mut Incoming) -> sqlx::Result<()> {
    let systems = event.record["systems"].as_array().cloned().unwrap_or_default();
    for system in &systems {
        let name = system.as_str().unwrap_or_default();
        let (_, history) = revisions::find(change.connection(), Kind::System, name).await?;
        if history.is_empty() {
            event.notes.push(format!("It names “{name}”, and no system has that address."));
        }
    }
    Ok(())
}

impl Report {
    pub fn summary(&self) -> String {
        let changed = |publish: bool| {
            self.items
                .iter()
                .filter(|(item, is_changed)| *is_changed && item.publish == publish)
                .count()
        };
        format!(
            "Read {}: {} published, {} saved as drafts, {} unchanged. Stored {}.",
            words::count(self.items.len() as u64, "item"),
            changed(true),
            changed(false),
            self.items.len() - changed(true) - changed(false),
            words::count(self.uploads as u64, "upload"),
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (item, _) in &self.items {
            item.notes
                .iter()
                .try_for_each(|note| writeln!(f, "{}: {note}", item.kind.url(&item.slug)))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        f.write_str(&self.summary())
    }
}
