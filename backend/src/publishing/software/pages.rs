//! The list of installed software.

use askama::Template;
use axum::{Router, extract::Query, response::Response, routing::get};
use hpc_portal_api_types::{people::Role, software::Package};
use hpc_portal_shared::names::SystemName;

use super::filter::PackageFilter;
use crate::{
    app::App,
    web::{Shell, page, paging::Paging},
};

const PACKAGES_PER_PAGE: usize = 50;

pub fn router() -> Router<App> {
    Router::new().route("/software", get(list))
}

#[derive(Template)]
#[template(path = "software/list.html")]
struct SoftwarePage<'a> {
    shell: &'a Shell,
    filter: PackageFilter,
    /// The packages on this page, each with its system's slug.
    packages: Vec<(&'a str, &'a Package)>,
    paging: Paging,
}

async fn list(
    shell: Shell,
    Query(filter): Query<PackageFilter>,
    Query(paging): Query<Paging>,
) -> Response {
    render_list(&shell, filter, paging)
}

/// The first page of a system's catalogue, for a preview.
pub fn view(shell: &Shell, system: SystemName) -> Response {
    let filter = PackageFilter { system, q: String::new() };
    render_list(shell, filter, Paging::default())
}

fn render_list(shell: &Shell, mut filter: PackageFilter, mut paging: Paging) -> Response {
    filter.follow_move(&shell.published);
    let packages = paging.cut(filter.find(&shell.published), PACKAGES_PER_PAGE);

    page(&SoftwarePage { shell, filter, packages, paging })
}
