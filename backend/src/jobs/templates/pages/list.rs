//! The page on which a template is chosen.

use askama::Template;
use axum::{
    extract::{Query, State},
    response::Response,
};
use hpc_portal_api_types::job_templates::{TemplateEntry, TemplateOrigin};

use super::fill::TemplateQuery;
use crate::{
    app::App,
    identity::Viewer,
    jobs::templates::library,
    web::{AppError, Shell, page},
};

#[derive(Template)]
#[template(path = "job_templates/list.html")]
struct ListPage {
    shell: Shell,
    entries: Vec<TemplateEntry>,
    /// What each link ends with, so that the system that the person came from is kept.
    link_query: String,
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Query(query): Query<TemplateQuery>,
) -> Result<Response, AppError> {
    let entries = library::all(&app, &viewer.person).await?;
    let link_query = match query.system {
        Some(system) if app.clusters.contains_key(&system) => format!("?system={system}"),
        _ => String::new(),
    };

    Ok(page(&ListPage { shell, entries, link_query }))
}
