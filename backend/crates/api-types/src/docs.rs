//! Pages of documentation.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::visibility::Visibility;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Doc {
    pub title: String,
    /// One sentence, for lists.
    pub summary: Option<String>,
    #[serde(default)]
    pub visibility: Visibility,
    /// Its place among its neighbours. Those without one come last, by title.
    pub order: Option<u32>,
    /// Markdown.
    #[serde(default)]
    pub body: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DocEntry {
    pub id: String,
    pub title: String,
    pub parent: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DocList {
    pub items: Vec<DocEntry>,
}
