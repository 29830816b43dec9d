//! The list of installed software.

use askama::Template;
use axum::{Router, extract::Query, response::Response, routing::get};
use hpc_portal_api_types::{people::Role, software::Package};
use hpc_portal_shared::{names::SystemName, words};

use super::filter::PackageFilter;
use crate::{
    app::App,
    content::Published,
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
    /// The packages on this page, each with the names of the systems that have it.
    packages: Vec<(Vec<String>, &'a Package)>,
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
    let found = filter.find(&shell.published);
    let packages = paging.cut(join_alike(&shell.published, &found), PACKAGES_PER_PAGE);

    page(&SoftwarePage { shell, filter, packages, paging })
}

/// Makes one row of a package that is the same on several systems. Those come side by side.
fn join_alike<'a>(
    site: &Published,
    found: &[(&str, &'a Package)],
) -> Vec<(Vec<String>, &'a Package)> {
    let row = |alike: &[(&str, &'a Package)]| {
        let names = alike.iter().map(|(system, _)| site.system_name(system).to_owned());
        (names.collect(), alike[0].1)
    };

    found.chunk_by(|(_, left), (_, right)| left == right).map(row).collect()
}
