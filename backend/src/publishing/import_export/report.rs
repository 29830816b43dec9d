//! What an import did.

use std::fmt;

use hpc_portal_shared::words;

use super::incoming::IncomingItem;

pub struct Report {
    /// The items that were read, each with whether it was new or changed.
    pub items: Vec<(IncomingItem, bool)>,
    pub stored_uploads: usize,
    /// The notes that are about no item.
    pub notes: Vec<String>,
}

impl Report {
    pub fn summary(&self) -> String {
        let changed = self.items.iter().filter(|(_, is_changed)| *is_changed);
        let published = changed.clone().filter(|(item, _)| item.publish).count();
        let drafts = changed.count() - published;
        let unchanged = self.items.len() - published - drafts;

        let items = words::count(self.items.len() as u64, "item");
        let uploads = words::count(self.stored_uploads as u64, "upload");
        format!(
            "Read {items}: {published} published, {drafts} saved as drafts, {unchanged} unchanged. Stored {uploads}."
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (item, _) in &self.items {
            for note in &item.notes {
                writeln!(formatter, "{}: {note}", item.kind.url(&item.slug))?;
            }
        }

        for note in &self.notes {
            writeln!(formatter, "{note}")?;
        }
        formatter.write_str(&self.summary())
    }
}
