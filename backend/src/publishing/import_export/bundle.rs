//! What an import found. It is stored whole or not at all.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, ensure};
use futures_util::FutureExt;
use hpc_portal_base::config::Config;
use serde_json::Value;
use sqlx::AnyPool;

use super::{
    importer::Importer,
    incoming::{IncomingItem, IncomingRedirect, IncomingUpload},
    pictures,
    report::Report,
    sync::Section,
    uploads::UploadOutcome,
};
use crate::{
    audit, benchmarks,
    content::{Proposal, records::Kind, revisions, store::Change},
    failure::Failure,
};

#[derive(Default)]
pub struct Bundle {
    items: Vec<IncomingItem>,
    /// The kind and the slug of each item, and whether it is to be published.
    addresses: BTreeSet<(Kind, String, bool)>,
    uploads: BTreeMap<String, IncomingUpload>,
    pub(super) redirects: Vec<IncomingRedirect>,
    pub(super) benchmarks: Vec<benchmarks::import::Incoming>,
    /// For each item and upload of an export, the hash of what it was made from.
    pub(super) versions: BTreeMap<String, String>,
    overwrites: bool,
    /// Whether the files are another program's.
    pub(super) is_foreign: bool,
    /// The first page of the section that is to become equal to the items.
    pub(super) synced_section: Option<String>,
    pub(super) notes: Vec<String>,
}

impl Bundle {
    /// Checks a record, and adds it as an item.
    pub(super) fn add(
        &mut self,
        kind: Kind,
        slug: &str,
        record: &Value,
        publish: bool,
        config: &Config,
    ) -> Result<&mut IncomingItem> {
        kind.check_slug(slug).map_err(|reason| anyhow!("rename it: {reason}"))?;

        ensure!(
            self.addresses.insert((kind, slug.to_owned(), publish)),
            "something else in this import also becomes {}; rename one",
            kind.url(slug)
        );

        let proposal = Proposal::read(kind, record, config).map_err(|reason| anyhow!(reason))?;
        let body = kind.body_of(&proposal.record).map_err(|reason| anyhow!(reason))?;

        let position = self.items.len();
        self.items.push(IncomingItem {
            kind,
            slug: slug.to_owned(),
            title: proposal.title,
            record: proposal.record,
            body,
            states_readers: proposal.states_readers,
            publish,
            is_held_back: false,
            notes: Vec::new(),
        });
        Ok(&mut self.items[position])
    }

    pub(super) fn add_upload(&mut self, upload: IncomingUpload) -> Result<()> {
        ensure!(
            !self.uploads.contains_key(&upload.name),
            "another file in this import also becomes {}; rename one",
            upload.name
        );

        self.uploads.insert(upload.name.clone(), upload);
        Ok(())
    }

    pub(super) fn note(&mut self, path: &str, note: &str) {
        self.notes.push(format!("{path}: {note}"));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.uploads.is_empty()
    }

    /// Sets whether the files count as they are, also over later edits and over fewer readers.
    pub(super) fn overwriting(self, overwrites: bool) -> Self {
        Self { overwrites, ..self }
    }

    pub async fn store(self, db: &AnyPool, author: audit::Actor<'_>) -> Result<Report, Failure> {
        // Callers check that their futures are `Send`, which is quicker for a box.
        self.store_whole(db, author).boxed().await
    }

    async fn store_whole(
        mut self,
        db: &AnyPool,
        author: audit::Actor<'_>,
    ) -> Result<Report, Failure> {
        let mut change = Change::begin(db, author).await?;
        let mut report = Report { notes: self.notes, ..Report::default() };
        let mut importer = Importer {
            overwrites: self.overwrites,
            syncs: self.synced_section.is_some(),
            is_foreign: self.is_foreign,
            versions: self.versions,
            addresses: self.items.iter().map(|item| (item.kind, item.slug.clone())).collect(),
            created: BTreeSet::new(),
            deleted: audit::subjects_of(change.connection(), "deleted").await?,
            withdrawn: audit::subjects_of(change.connection(), "withdrew").await?,
        };

        let section = match &self.synced_section {
            Some(front_page) => Some(Section::read(&mut change, front_page).await?),
            None => None,
        };

        // A draft must end up later than what is published, and a page takes the readers of the one above.
        self.items.sort_by_key(|item| (item.slug.matches('/').count(), !item.publish));
        for mut item in self.items {
            let is_changed = importer.store_item(&mut change, &mut item).await?;
            report.pending.drafts.extend(importer.pending_draft(&mut change, &mut item).await?);
            report.items.push((item, is_changed));
        }

        for (item, _) in &mut report.items {
            if item.kind == Kind::Event {
                note_unknown_systems(&mut change, item).await?;
            }
        }

        for upload in self.uploads.into_values() {
            let outcome = importer.store_upload(&mut change, &upload, &mut report.notes).await?;
            report.stored_uploads += usize::from(outcome == UploadOutcome::Stored);

            if self.is_foreign && outcome != UploadOutcome::OtherKept {
                report.pending.uploads.insert(upload.name);
            }
        }

        let mut pictures = report.pending.uploads.clone();
        if let Some(section) = &section {
            let kept =
                report.items.iter().map(|(item, _)| (item.kind, item.slug.clone())).collect();
            report.withdrawn = section.withdraw_others(&mut change, &kept, self.overwrites).await?;
            pictures.extend(section.uploads.iter().cloned());
        }

        let mut changed_pictures = 0;
        if report.items.iter().any(|(item, _)| item.publish) {
            changed_pictures =
                pictures::follow_pages(&mut change, &pictures, section.is_some()).await?;
        }

        for redirect in &self.redirects {
            store_redirect(&mut change, redirect, self.overwrites).await?;
        }
        for run in self.benchmarks {
            store_benchmark(&mut change, run).await?;
        }

        // Even an empty change would make every replica read the site again.
        let is_idle_sync =
            section.is_some() && changed_pictures == 0 && report.is_without_changes();
        if !is_idle_sync {
            change.commit().await?;
        }
        Ok(report)
    }
}

/// Notes the unknown systems that an event names. They are not refused, since an export can hold
/// an old event of a system that is gone.
async fn note_unknown_systems(
    change: &mut Change<'_>,
    event: &mut IncomingItem,
) -> sqlx::Result<()> {
    let Some(systems) = event.record["systems"].as_array() else { return Ok(()) };

    for system in systems {
        let name = system.as_str().unwrap_or_default();
        let (_, history) = revisions::find(change.connection(), Kind::System, name).await?;

        if history.is_empty() {
            event.notes.push(format!("It names “{name}”, and no system has that address."));
        }
    }
    Ok(())
}

/// Stores a redirect that leads to an item. One that the site has already is only replaced if the
/// import overwrites.
async fn store_redirect(
    change: &mut Change<'_>,
    redirect: &IncomingRedirect,
    overwrites: bool,
) -> sqlx::Result<()> {
    let IncomingRedirect { kind, old, new } = redirect;
    if change.history(*kind, new).await?.is_empty() {
        return Ok(());
    }

    let existing = revisions::moved_to(change.connection(), *kind, old).await?;
    if existing.is_some_and(|existing| !overwrites || existing == *new) {
        return Ok(());
    }

    change.redirect(*kind, old, new).await?;
    change.audit("redirected", &format!("{}/{old}", kind.name()), new).await
}

async fn store_benchmark(
    change: &mut Change<'_>,
    incoming: benchmarks::import::Incoming,
) -> sqlx::Result<()> {
    let (run, is_new) = incoming.store(change.connection()).await?;

    if is_new {
        change.audit("imported", &format!("benchmarks/{}", run.system), &run.id).await?;
    }
    Ok(())
}
