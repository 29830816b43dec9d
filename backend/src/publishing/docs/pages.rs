//! The index of the documentation, and its pages.

use askama::Template;
use axum::{Router, extract::Path, response::Response, routing::get};
use hpc_portal_api_types::docs::Doc;
use hpc_portal_shared::timestamp::Timestamp;

use super::menu::{self, MenuRow};
use crate::{
    app::App,
    content::{
        docs_tree::{DocsTree, Entry, FRONT_PAGE},
        markdown::{Drawing, Heading, RenderContext},
        records::Kind,
    },
    failure::Failure,
    web::{AppError, Shell, common_page},
};

/// How many levels of headings "On this page" lists.
const LISTED_HEADING_LEVELS: usize = 2;

pub fn router() -> Router<App> {
    Router::new().route("/docs", get(index)).route("/docs/{*slug}", get(show))
}

/// A link to an entry of the menu, with what is known of its page.
struct Tile<'a> {
    title: &'a str,
    url: &'a str,
    doc: Option<&'a Doc>,
}

/// The tiles for the entries below one. A heading leads to the first link below it.
fn tiles<'a>(shell: &'a Shell, tree: &'a DocsTree, parent: Option<usize>) -> Vec<Tile<'a>> {
    let tile = |position: usize| {
        let entry = &tree.entries[position];
        let url =
            tree.entries[position..entry.end].iter().find_map(|entry| entry.url.as_deref())?;
        let doc = entry.slug.as_ref().and_then(|slug| shell.published.doc(slug));

        Some(Tile { title: &entry.title, url, doc })
    };
    tree.children(parent).into_iter().filter_map(tile).collect()
}

#[derive(Template)]
#[template(path = "docs/index.html")]
struct IndexPage<'a> {
    shell: &'a Shell,
    tiles: Vec<Tile<'a>>,
}

async fn index(shell: Shell) -> Result<Response, AppError> {
    let front_page = shell.published.docs.get(FRONT_PAGE);
    if front_page.is_some_and(|doc| doc.menu.is_some() && doc.visibility <= shell.clearance()) {
        return show(shell, Path(FRONT_PAGE.to_owned())).await;
    }

    let tiles = tiles(&shell, shell.published.docs_tree(shell.clearance()), None);
    Ok(common_page(&IndexPage { shell: &shell, tiles }))
}

#[derive(Template)]
#[template(path = "docs/show.html")]
struct DocPage<'a> {
    shell: &'a Shell,
    slug: &'a str,
    doc: &'a Doc,
    body_html: String,
    menu: Vec<MenuRow<'a>>,
    ancestors: Vec<&'a Entry>,
    children: Vec<Tile<'a>>,
    previous: Option<&'a Entry>,
    next: Option<&'a Entry>,
    headings: Vec<&'a Heading>,
    changed_at: Option<Timestamp>,
    /// The summary, unless the text says the same.
    lead: Option<&'a str>,
}

impl DocPage<'_> {
    fn edit_url(&self) -> Option<&str> {
        self.doc.source.as_ref()?.edit_url.as_deref()
    }
}

async fn show(shell: Shell, Path(slug): Path<String>) -> Result<Response, AppError> {
    let slug = slug.trim_end_matches('/');

    let doc = shell.readable(Kind::Doc, slug, shell.published.doc(slug))?;
    let drawing = shell.published.draw(&doc.body, RenderContext::PAGE).await;

    Ok(doc_page(&shell, slug, doc, &drawing))
}

/// A page of documentation for a preview, whose text has been drawn.
pub fn view(shell: &Shell, slug: &str) -> Result<Response, Failure> {
    let doc = shell.readable(Kind::Doc, slug, shell.published.doc(slug))?;
    let drawing = shell.published.drawing(&doc.body, RenderContext::PAGE);

    Ok(doc_page(shell, slug, doc, &drawing))
}

fn doc_page(shell: &Shell, slug: &str, doc: &Doc, drawing: &Drawing) -> Response {
    let site = &shell.published;
    let outline = &drawing.outline;

    let headings = outline.headings.iter();
    let headings = headings.filter(|heading| heading.depth < LISTED_HEADING_LEVELS).collect();

    let tree = site.docs_tree(shell.clearance());
    let position = tree.position_of(slug);
    let [previous, next] = position.map(|position| tree.neighbours(position)).unwrap_or_default();

    // An imported page that has links leads on by itself.
    let leads_on = doc.source.is_some() && !outline.links.is_empty();
    let mut children = match position {
        _ if leads_on => Vec::new(),
        _ if slug == FRONT_PAGE && doc.menu.is_some() => tiles(shell, tree, None),
        Some(position) => tiles(shell, tree, Some(position)),
        None => Vec::new(),
    };
    children.retain(|tile| tile.url.strip_prefix("/docs/") != Some(slug));

    common_page(&DocPage {
        shell,
        slug,
        doc,
        body_html: drawing.html_for(shell.unix_name()),
        menu: menu::rows(tree, position),
        ancestors: position.map(|position| tree.ancestors(position)).unwrap_or_default(),
        children,
        previous,
        next,
        headings,
        changed_at: site.changed_at.get(&(Kind::Doc, slug.to_owned())).copied(),
        lead: doc.summary.as_deref().filter(|summary| !outline.text.starts_with(summary)),
    })
}
