//! Search in the API.

use axum::{Json, extract::Query};
use hpc_portal_api_types::publishing::SearchResults;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::query::SearchQuery;
use crate::{
    app::App,
    web::{AppError, Shell, paging::Paging},
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(search))
}

/// Search systems, docs, news, events and software: the best first, 20 to a page
#[utoipa::path(
    get,
    path = "/search",
    tag = "content",
    params(SearchQuery, Paging),
    responses((status = 200, description = "What you may read of it", body = SearchResults))
)]
async fn search(
    shell: Shell,
    Query(query): Query<SearchQuery>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<SearchResults>, AppError> {
    let hits = query.find_hits(&shell.published, shell.clearance(), &mut paging).await?;
    Ok(Json(SearchResults { items: hits.items, total: paging.total }))
}
