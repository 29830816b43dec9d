//! News posts.

use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{docs::Source, visibility::Visibility};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Post {
    pub title: String,
    pub date: Timestamp,
    pub summary: Option<String>,
    #[serde(default)]
    pub visibility: Visibility,
    /// Markdown.
    #[serde(default)]
    pub body: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PostEntry {
    pub id: String,
    #[serde(flatten)]
    pub post: Post,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PostList {
    pub items: Vec<PostEntry>,
    /// On all pages.
    pub total: usize,
}
