//! Publishing all the drafts of an import in one step.

use std::collections::BTreeSet;

use hpc_portal_api_types::people::Person;
use serde::{Deserialize, Serialize};
use sqlx::AnyPool;

use super::pictures;
use crate::{
    content::{
        docs_tree::FRONT_PAGE, records::Kind, require_publishable, revisions, store::Change,
    },
    failure::Failure,
};

/// What an import has left unpublished. It travels in the report's form.
#[derive(Default, Serialize, Deserialize)]
pub struct Pending {
    pub drafts: Vec<PendingDraft>,
    pub uploads: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PendingDraft {
    pub kind: String,
    pub slug: String,
    /// The item's version after the import.
    pub version: String,
    pub revision: i64,
}

impl Pending {
    /// The draft that is nearest to the top of the site.
    pub fn first(&self) -> Option<(Kind, &str)> {
        let rank = |draft: &&PendingDraft| {
            (
                draft.kind != Kind::Doc.name(),
                draft.slug != FRONT_PAGE,
                draft.slug.matches('/').count(),
            )
        };
        let first = self.drafts.iter().min_by_key(rank)?;

        Some((Kind::named(&first.kind)?, &first.slug))
    }

    /// Publishes all of the drafts, or none.
    pub async fn publish(&self, db: &AnyPool, author: &Person) -> Result<(), Failure> {
        let mut change = Change::begin(db, author.into()).await?;

        for draft in &self.drafts {
            let kind = Kind::for_editor(&draft.kind, author)?;
            let history = change.history(kind, &draft.slug).await?;
            let latest = history.first().filter(|latest| latest.revision == draft.revision);

            // A second press of the button finds its own work.
            if latest.is_some_and(|latest| latest.is_published()) {
                continue;
            }

            let Some(latest) = latest.filter(|_| revisions::version(&history) == draft.version)
            else {
                return Err(Failure::conflict(format!(
                    "Nothing was published: someone has changed {} since the import. Import again, to see how things stand.",
                    kind.url(&draft.slug)
                )));
            };

            require_publishable(kind, &latest.value())?;
            change.publish(kind, &draft.slug, Some(latest.revision)).await?;
        }

        pictures::follow_pages(&mut change, &self.uploads, false).await?;
        Ok(change.commit().await?)
    }
}
