use askama::Template;
use axum::{Router, extract::Query, response::Response, routing::get};
use hpc_portal_api_types::software::Package;
use serde::Deserialize;

use crate::{
    app::App,
    content::records::Kind,
    failure::Failure,
    web::{Shell, page, paging::Paging},
};

pub fn router() -> Router<App> {
    let show = async |shell: Shell, Query(filter): Query<Filter>, Query(paging): Query<Paging>| {
        list(&shell, filter, paging)
    };
    Router::new().route("/software", get(show))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    system: String,
    q: String,
}

#[derive(Template)]
#[template(path = "software/list.html")]
struct List<'a> {
    shell: &'a Shell,
    filter: Filter,
    /// Each with its system.
    packages: Vec<(&'a str, &'a Package)>,
    paging: Paging,
}

pub fn view(shell: &Shell, system: &str) -> Result<Response, Failure> {
    Ok(list(shell, Filter { system: system.to_owned(), q: String::new() }, Paging::default()))
}

fn list(shell: &Shell, mut filter: Filter, mut paging: Paging) -> Response {
    let site = &shell.published;
    if !site.software.contains_key(&filter.system)
        && let Some(new) = site.redirects.get(&(Kind::Software, filter.system.clone()))
        && site.software.contains_key(new)
    {
        filter.system.clone_from(new);
    }

    let wanted = filter.q.trim().to_lowercase();
    let matches = |package: &Package| {
        package
            .modules
            .iter()
            .chain([&package.name])
            .chain(&package.description)
            .any(|text| text.to_lowercase().contains(&wanted))
    };
    let catalogues = shell
        .published
        .software
        .iter()
        .filter(|(system, _)| filter.system.is_empty() || filter.system == **system);
    let mut found: Vec<(&str, &Package)> = catalogues
        .flat_map(|(system, it)| it.packages.iter().map(move |package| (system.as_str(), package)))
        .filter(|(_, it)| matches(it))
        .collect();
    found.sort_by_cached_key(|(_, package)| {
        let name = package.name.to_lowercase();
        (name != wanted, !name.contains(&wanted), name)
    });
    page(&List { shell, packages: paging.cut(found, 50), filter, paging })
}
