//! Search results.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = SearchHit)]
pub struct Hit {
    /// `systems`, `docs`, `news`, `events` or `software`.
    pub kind: String,
    pub title: String,
    pub url: String,
    /// HTML: escaped text, with `<mark>` round what matched.
    pub snippet: String,
    /// The part of the page that matches best, if it is not the top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<HitSection>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = SearchHitSection)]
pub struct HitSection {
    pub title: String,
    pub url: String,
}
