//! One saved state of an item.

use hpc_portal_base::secret;
use hpc_portal_shared::timestamp::Timestamp;
use serde_json::Value;

use crate::content::records::Kind;

/// The revision of an item that readers see.
pub struct PublishedItem {
    pub kind: Kind,
    pub slug: String,
    pub body: String,
    pub saved_at: Timestamp,
}

#[derive(Clone, sqlx_macros::FromRow)]
pub struct Revision {
    pub slug: String,
    pub revision: i64,
    pub body: String,
    pub author: String,
    created_at: i64,
    /// `published` or `draft` if the revision is a file that was imported as that, or else empty.
    pub imported_as: String,
    /// Which revision of the same item is published.
    pub published_revision: Option<i64>,
}

impl Revision {
    pub fn created_at(&self) -> Timestamp {
        Timestamp(self.created_at)
    }

    pub fn is_published(&self) -> bool {
        self.published_revision == Some(self.revision)
    }

    /// A hash that tells this revision from one of the same number of another item that takes its
    /// address.
    pub fn stamp(&self) -> String {
        let Self { revision, created_at, author, body, .. } = self;
        secret::hash(format!("{revision} {created_at} {author} {body}"))
    }

    /// The revision's record, or `Null` if its body is not even JSON.
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn title(&self) -> String {
        let record = self.value();
        let title = record["title"].as_str().or(record["name"].as_str());
        title.unwrap_or(&self.slug).to_owned()
    }
}

/// An item's version, which changes whenever the item is saved, published or unpublished.
pub fn version(history: &[Revision]) -> String {
    let Some(latest) = history.first() else { return String::new() };
    format!("{}.{}", latest.stamp(), latest.published_revision.unwrap_or(0))
}
