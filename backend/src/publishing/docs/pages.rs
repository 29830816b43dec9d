use askama::Template;
use axum::{Router, extract::Path, response::Response, routing::get};
use hpc_portal_api_types::docs::Doc;

use super::{tree, tree::Entry};
use crate::{
    app::App,
    content::{
        markdown::{Heading, RenderContext},
        records::Kind,
    },
    failure::Failure,
    web::{AppError, Shell, page},
};

pub fn router() -> Router<App> {
    let show = async |shell: Shell, Path(slug): Path<String>| {
        let slug = slug.trim_end_matches('/');
        shell.published.draw_item(Kind::Doc, slug).await;
        view(&shell, slug).map_err(AppError::from)
    };
    Router::new().route("/docs", get(index)).route("/docs/{*slug}", get(show))
}

#[derive(Template)]
#[template(path = "docs/index.html")]
struct Index<'a> {
    shell: &'a Shell,
    entries: Vec<Entry<'a>>,
}

async fn index(shell: Shell) -> Response {
    page(&Index { shell: &shell, entries: tree::entries(&shell.published, shell.clearance()) })
}

#[derive(Template)]
#[template(path = "docs/show.html")]
struct Show<'a> {
    shell: &'a Shell,
    slug: &'a str,
    doc: &'a Doc,
    /// The top level, and the branch that leads here.
    menu: Vec<Entry<'a>>,
    headings: Vec<Heading>,
}

impl Show<'_> {
    fn is_below(&self, above: &str) -> bool {
        self.slug.strip_prefix(above).is_some_and(|rest| rest.starts_with('/'))
    }

    fn children(&self) -> Vec<&Entry<'_>> {
        self.menu.iter().filter(|entry| entry.parent == Some(self.slug)).collect()
    }
}

pub fn view(shell: &Shell, slug: &str) -> Result<Response, Failure> {
    let site = &shell.published;
    let doc = shell.readable(Kind::Doc, slug, &site.docs)?;
    let mut menu = tree::entries(site, shell.clearance());
    menu.retain(|entry| {
        entry.parent.is_none_or(|parent| format!("{slug}/").starts_with(&format!("{parent}/")))
    });
    let mut headings = site.drawing(&doc.body, RenderContext::PAGE).outline.headings.clone();
    headings.retain(|heading| heading.depth < 2);
    Ok(page(&Show { shell, slug, doc, menu, headings }))
}
