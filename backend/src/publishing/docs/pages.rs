//! The index of the documentation, and its pages.

use askama::Template;
use axum::{Router, extract::Path, response::Response, routing::get};
use hpc_portal_api_types::docs::Doc;

use super::{tree, tree::TreeEntry};
use crate::{
    app::App,
    content::{
        markdown::{Heading, RenderContext},
        records::Kind,
    },
    failure::Failure,
    web::{AppError, Shell, page},
};

/// How many levels of headings "On this page" lists.
const LISTED_HEADING_LEVELS: usize = 2;

pub fn router() -> Router<App> {
    Router::new().route("/docs", get(index)).route("/docs/{*slug}", get(show))
}

#[derive(Template)]
#[template(path = "docs/index.html")]
struct IndexPage<'a> {
    shell: &'a Shell,
    entries: Vec<TreeEntry<'a>>,
}

async fn index(shell: Shell) -> Response {
    let entries = tree::entries(&shell.published, shell.clearance());
    page(&IndexPage { shell: &shell, entries })
}

#[derive(Template)]
#[template(path = "docs/show.html")]
struct DocPage<'a> {
    shell: &'a Shell,
    slug: &'a str,
    doc: &'a Doc,
    menu: Vec<TreeEntry<'a>>,
    headings: Vec<Heading>,
}

impl DocPage<'_> {
    fn ancestors(&self) -> Vec<&TreeEntry<'_>> {
        self.menu.iter().filter(|entry| tree::is_below(self.slug, entry.slug)).collect()
    }

    fn children(&self) -> Vec<&TreeEntry<'_>> {
        self.menu.iter().filter(|entry| entry.parent == Some(self.slug)).collect()
    }
}

async fn show(shell: Shell, Path(slug): Path<String>) -> Result<Response, AppError> {
    let slug = slug.trim_end_matches('/');

    shell.published.draw_item(Kind::Doc, slug).await;
    Ok(view(&shell, slug)?)
}

/// A page of documentation, for a reader or for a preview.
pub fn view(shell: &Shell, slug: &str) -> Result<Response, Failure> {
    let site = &shell.published;
    let doc = shell.readable(Kind::Doc, slug, &site.docs)?;
    let menu = tree::menu(site, shell.clearance(), slug);

    let mut headings = site.drawing(&doc.body, RenderContext::PAGE).outline.headings.clone();
    headings.retain(|heading| heading.depth < LISTED_HEADING_LEVELS);

    Ok(page(&DocPage { shell, slug, doc, menu, headings }))
}
