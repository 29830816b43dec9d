//! The search page, and the suggestions below the search box.

use askama::Template;
use axum::{Router, extract::Query, response::Response, routing::get};
use hpc_portal_shared::words;

use super::{
    query::{Hits, SearchQuery},
    suggestions::{self, MAX_CANDIDATES, Suggestion, Suggestions},
};
use crate::{
    app::App,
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
    /// The menu's pages and the nodes that match. They are shown on the first page.
    places: Vec<Suggestion>,
    hits: Hits,
    paging: Paging,
}

impl SearchPage {
    fn result_count(&self) -> String {
        words::count(self.paging.total as u64, "result")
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

    let places = if paging.number() == 1 { places(&shell, &query.q) } else { Vec::new() };

    Ok(page(&SearchPage { shell, query: query.q, jobs, places, hits, paging }))
}

fn places(shell: &Shell, typed: &str) -> Vec<Suggestion> {
    let menu_entries = shell.menu().into_iter().flat_map(|group| group.entries);

    let mut places = suggestions::pages(menu_entries, typed);
    places.extend(suggestions::nodes(&shell.app, typed));
    places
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

    let mut items = places(&shell, &query.q);
    items.extend(jobs.items);
    items.extend(hits?);

    let found = Suggestions { items, gap: jobs.gap };
    Ok(page(&SuggestionList { query: query.q, found }))
}
