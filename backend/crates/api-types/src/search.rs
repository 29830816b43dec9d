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
}
