//! Records and their revisions, and the lists that hold published content.

use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{calendar::Entry, search::Hit};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Stored)]
pub struct StoredRevision {
    /// Its address, which is not the one that was asked for if it has moved.
    pub slug: String,
    pub revision: i64,
    pub published_revision: Option<i64>,
    /// Changes whenever the item is saved, published, unpublished or made anew.
    pub version: String,
    pub author: String,
    pub saved_at: Timestamp,
    #[schema(value_type = Object)]
    pub record: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRevision {
    /// Without `visibility`, an item keeps its readers, and a new page has those of the page above it.
    #[schema(value_type = Object)]
    pub record: Value,
    /// Without this it is saved as a draft.
    #[serde(default)]
    pub publish: bool,
    /// The revision that you started from, or 0 for a new item. If there is a later one, the answer is 409.
    pub base_revision: Option<i64>,
    /// The `version` that you read. It also gives 409 if the item was unpublished or replaced since.
    pub base_version: Option<String>,
}

/// What an import did.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ImportReport {
    pub summary: String,
    /// The addresses of the pages that are new or changed.
    pub changed: Vec<String>,
    /// The addresses of the pages that a sync has unpublished.
    pub withdrawn: Vec<String>,
    /// One sentence for each thing that did not convert, after its file and line.
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SearchResults {
    pub items: Vec<Hit>,
    /// On all pages.
    pub total: usize,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Calendar {
    pub items: Vec<Entry>,
}
