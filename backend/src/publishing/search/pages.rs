//! The search page, and the suggestions below the search box.

use askama::Template;
use axum::{Router, extract::Query, response::Response, routing::get};
use hpc_portal_api_types::search::Hit;
use hpc_portal_shared::words;

use super::{
    query::SearchQuery,
    suggestions::{self, MAX_CANDIDATES, Suggestions},
};
use crate::{
    app::App,
    content::records::Kind,
    web::{AppError, Shell, page, paging::Paging},
};

pub fn router() -> Router<App> {
    Router::new().route("/search", get(show)).route("/live/search", get(suggest))
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    shell: Shell,
    query: String,
    /// The viewer's jobs that match. They are shown on the first page.
    jobs: Suggestions,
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
    let jobs = if paging.number() == 1 {
        suggestions::jobs(&shell.app, shell.viewer.as_ref(), &query.q).await
    } else {
        Suggestions::default()
    };

    Ok(page(&SearchPage { shell, query: query.q, jobs, hits, paging }))
}

#[derive(Template)]
#[template(path = "search_suggestions.html")]
struct SuggestionList {
    query: String,
    found: Suggestions,
}

async fn suggest(shell: Shell, Query(query): Query<SearchQuery>) -> Result<Response, AppError> {
    let (hits, jobs) = tokio::join!(
        query.find(&shell.published, shell.clearance(), MAX_CANDIDATES, suggestions::hits),
        suggestions::jobs(&shell.app, shell.viewer.as_ref(), &query.q),
    );

    let menu_entries = shell.menu().into_iter().flat_map(|group| group.entries);
    let mut items = suggestions::pages(menu_entries, &query.q);
    items.extend(suggestions::nodes(&shell.app, &query.q));
    items.extend(jobs.items);
    items.extend(hits?);

    let found = Suggestions { items, gap: jobs.gap };
    Ok(page(&SuggestionList { query: query.q, found }))
}
