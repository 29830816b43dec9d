//! What an import did.

use std::fmt;

use hpc_portal_api_types::publishing::ImportReport;
use hpc_portal_shared::words;

use super::{incoming::IncomingItem, pending::Pending};

#[derive(Default)]
pub struct Report {
    /// The items that were read, each with whether it was new or changed.
    pub items: Vec<(IncomingItem, bool)>,
    pub stored_uploads: usize,
    /// The notes that are about no item.
    pub notes: Vec<String>,
    /// The addresses of the pages that a sync has unpublished.
    pub withdrawn: Vec<String>,
    pub pending: Pending,
}

impl Report {
    pub fn summary(&self) -> String {
        let changed = self.items.iter().filter(|(_, is_changed)| *is_changed);
        let published = changed.clone().filter(|(item, _)| item.publish).count();
        let drafts = changed.count() - published;
        let unchanged = self.items.len() - published - drafts;

        let items = words::count(self.items.len() as u64, "item");
        let uploads = words::count(self.stored_uploads as u64, "upload");
        let withdrawn = match self.withdrawn.len() {
            0 => String::new(),
            count => format!(" Unpublished {}.", words::count(count as u64, "page")),
        };

        format!(
            "Read {items}: {published} published, {drafts} saved as drafts, {unchanged} unchanged. Stored {uploads}.{withdrawn}"
        )
    }

    pub fn has_noted_items(&self) -> bool {
        self.items.iter().any(|(item, _)| !item.notes.is_empty())
    }

    pub(super) fn is_without_changes(&self) -> bool {
        self.stored_uploads == 0
            && self.withdrawn.is_empty()
            && self.items.iter().all(|(_, is_changed)| !is_changed)
    }

    pub(super) fn for_api(&self) -> ImportReport {
        let changed = self.items.iter().filter(|(_, is_changed)| *is_changed);

        ImportReport {
            summary: self.summary(),
            changed: changed.map(|(item, _)| item.kind.url(&item.slug)).collect(),
            withdrawn: self.withdrawn.clone(),
            notes: self.all_notes(),
        }
    }

    fn all_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();

        for (item, _) in &self.items {
            let url = item.kind.url(&item.slug);
            notes.extend(item.notes.iter().map(|note| format!("{url}: {note}")));
        }
        notes.extend(self.notes.iter().cloned());
        notes
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for note in self.all_notes() {
            writeln!(formatter, "{note}")?;
        }
        for url in &self.withdrawn {
            writeln!(formatter, "{url}: The folder no longer has it, so it is unpublished.")?;
        }
        formatter.write_str(&self.summary())
    }
}
