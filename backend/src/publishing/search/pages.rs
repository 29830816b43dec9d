//! The search page.

use askama::Template;
use axum::{Router, extract::Query, response::Response, routing::get};
use hpc_portal_api_types::search::Hit;
use hpc_portal_shared::words;

use super::query::SearchQuery;
use crate::{
    app::App,
    content::records::Kind,
    web::{AppError, Shell, page, paging::Paging},
};

pub fn router() -> Router<App> {
    Router::new().route("/search", get(show))
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    shell: Shell,
    query: String,
    hits: Vec<Hit>,
    paging: Paging,
}

impl SearchPage {
    fn result_count(&self) -> String {
        words::count(self.paging.total as u64, "result")
    }

    /// The part of the site that a hit is in, such as "Docs".
    fn section_of(&self, hit: &Hit) -> &'static str {
        Kind::named(&hit.kind).map_or("", Kind::plural)
    }
}

async fn show(
    shell: Shell,
    Query(query): Query<SearchQuery>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    let hits = query.find_hits(&shell.published, shell.clearance(), &mut paging).await?;
    Ok(page(&SearchPage { shell, query: query.q, hits, paging }))
}
