//! One imported upload meets what the site holds.

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::secret;

use super::{importer::Importer, incoming::IncomingUpload};
use crate::content::{media, media::Upload, store::Change};

#[derive(PartialEq, Eq)]
pub(super) enum UploadOutcome {
    Stored,
    Unchanged,
    /// The site has another file of that name.
    OtherKept,
}

impl Importer {
    /// Stores an upload, unless the site's own should stay.
    pub(super) async fn store_upload(
        &self,
        change: &mut Change<'_>,
        upload: &IncomingUpload,
        notes: &mut Vec<String>,
    ) -> sqlx::Result<UploadOutcome> {
        let name = &upload.name;
        let hash = secret::hash(&upload.bytes);
        let mut readers = upload.readers;

        if let Some(existing) = media::find(change.connection(), name).await? {
            if let Some(reason) = self.reason_to_keep(&existing, upload, &hash) {
                notes.push(format!("{name}: {reason}"));
                return Ok(UploadOutcome::OtherKept);
            }

            if existing.visibility() > readers && !self.overwrites {
                readers = existing.visibility();
                notes.push(format!("{name}: It is for {} only, as before.", readers.who()));
            }

            let changes_readers = upload.may_replace && existing.visibility() != readers;
            if existing.hash == hash && !changes_readers {
                return Ok(UploadOutcome::Unchanged);
            }
        } else if !self.overwrites && self.deleted.contains(&format!("media/{name}")) {
            readers = Visibility::Staff;
            notes.push(format!("{name}: It was deleted on the site, so it is for staff only."));
        }

        media::put(change, name, readers, &upload.bytes, media::Origin::Import).await?;
        Ok(UploadOutcome::Stored)
    }

    /// Why the site's upload stays although the file, which has this `hash`, differs from it.
    fn reason_to_keep(
        &self,
        existing: &Upload,
        upload: &IncomingUpload,
        hash: &str,
    ) -> Option<&'static str> {
        if existing.hash == hash {
            return None;
        }
        if !upload.may_replace {
            return Some("Another upload has this name, and was kept.");
        }
        if self.overwrites {
            return None;
        }

        let exported_hash = self.versions.get(&format!("media/{}", upload.name));
        if exported_hash.is_some_and(|exported| exported == hash) {
            return Some(
                "It was replaced on the site after this file was made. That upload is kept.",
            );
        }

        let was_exported = exported_hash == Some(&existing.hash);
        if existing.origin() == media::Origin::UploadsPage && !was_exported {
            return Some("Another upload has this name, and was kept. The file differs from it.");
        }
        None
    }
}
