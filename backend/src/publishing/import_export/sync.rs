//! Withdrawing the pages that a synced folder no longer has.

use std::collections::BTreeSet;

use hpc_portal_shared::words;

use super::pictures;
use crate::{
    content::{records::Kind, revisions, store::Change},
    failure::Failure,
};

/// A folder that has none of this many pages is more likely the wrong one than a new one.
const SUSPICIOUS_LOSS: usize = 10;

/// What a section held before its sync.
pub(super) struct Section {
    front_page: String,
    pages: BTreeSet<(Kind, String)>,
    pub uploads: BTreeSet<String>,
}

impl Section {
    pub async fn read(change: &mut Change<'_>, front_page: &str) -> sqlx::Result<Self> {
        let mut section = Self {
            front_page: front_page.to_owned(),
            pages: BTreeSet::new(),
            uploads: BTreeSet::new(),
        };

        for item in revisions::published(change.connection()).await? {
            let record: serde_json::Value = serde_json::from_str(&item.body).unwrap_or_default();

            if record["source"]["section"] == front_page {
                section.uploads.extend(pictures::named_in(&item.body).map(str::to_owned));
                section.pages.insert((item.kind, item.slug));
            }
        }
        Ok(section)
    }

    /// Unpublishes each page that is not `kept`, and returns their addresses. Their history stays.
    pub async fn withdraw_others(
        &self,
        change: &mut Change<'_>,
        kept: &BTreeSet<(Kind, String)>,
        overwrites: bool,
    ) -> Result<Vec<String>, Failure> {
        let lost: Vec<&(Kind, String)> = self.pages.difference(kept).collect();
        let keeps_none = self.pages.intersection(kept).all(|(_, slug)| *slug == self.front_page);

        if keeps_none && lost.len() >= SUSPICIOUS_LOSS && !overwrites {
            let pages = words::count(lost.len() as u64, "page");
            return Err(Failure::conflict(format!(
                "Nothing was imported: the folder has none of the section's {pages}. If it is another site, give it a section of its own. If it is to replace them, overwrite."
            )));
        }

        for (kind, slug) in &lost {
            change.publish(*kind, slug, None).await?;
        }
        Ok(lost.into_iter().map(|(kind, slug)| kind.url(slug)).collect())
    }
}
