//! The search page, and search in the API.

use askama::Template;
use axum::{Json, Router, extract::Query, response::Response, routing::get};
use hpc_portal_base::workers;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    content::search::query::Hit,
    failure::Failure,
    web::{AppError, Shell, page, paging::Paging},
};

const PER_PAGE: usize = 20;

pub fn router() -> Router<App> {
    Router::new().route("/search", get(show))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(search))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Words {
    /// Every word must occur. Words in double quotes must occur together.
    #[serde(default)]
    q: String,
}

async fn find(shell: &Shell, words: &str, paging: &mut Paging) -> Result<Vec<Hit>, Failure> {
    let site = &shell.published;
    let index = site.index.snapshot(site).await.map_err(|cause| Failure::internal(&cause))?;

    let skip = paging.skipped(PER_PAGE);
    let found = workers::run(|| index.search(words, shell.clearance(), skip, PER_PAGE)).await;
    let (hits, total) = found.map_err(|cause| Failure::internal(&cause))?;
    paging.count(total, PER_PAGE);
    Ok(hits)
}

#[derive(Template)]
#[template(path = "search.html")]
struct Results {
    shell: Shell,
    q: String,
    hits: Vec<Hit>,
    paging: Paging,
}

async fn show(
    shell: Shell,
    Query(Words { q }): Query<Words>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    Ok(page(&Results { hits: find(&shell, &q, &mut paging).await?, shell, q, paging }))
}

#[derive(Serialize, ToSchema)]
struct SearchResults {
    items: Vec<Hit>,
    /// On all pages.
    total: usize,
}

/// Search systems, docs, news, events and software: the best first, 20 to a page
#[utoipa::path(get, path = "/search", tag = "content", params(Words, Paging), responses((status = 200, description = "What you may read of it", body = SearchResults)))]
async fn search(
    shell: Shell,
    Query(Words { q }): Query<Words>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<SearchResults>, AppError> {
    Ok(Json(SearchResults { items: find(&shell, &q, &mut paging).await?, total: paging.total }))
}
