//! A revision as readers would see it.

use std::{collections::HashSet, sync::Arc};

use axum::{Router, body::Body, extract::State, response::Response, routing::get};
use hpc_portal_base::workers;
use hpc_portal_markup::pattern;
use hpc_portal_shared::names::SystemName;
use regex::Captures;

use crate::{
    app::App,
    content::{
        media,
        records::{self, Item, Kind},
        revisions,
        revisions::Revision,
    },
    failure::Failure,
    jobs::templates,
    publishing::{
        calendar, docs,
        editor::{links::LinkChecker, target::Target, warnings},
        news, software, systems,
    },
    sessions,
    web::{AppError, Preview, Shell},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin/{kind}/preview", get(preview))
}

/// Shows the reader's own page, drawn from a site in which this revision is published.
async fn preview(
    State(app): State<App>,
    mut shell: Shell,
    mut target: Target,
) -> Result<Response, AppError> {
    let history = target.load_history(&app.db).await?;
    let position = target.position_in(&history)?;
    let revision = &history[position];
    let kind = target.kind;
    let slug = &target.slug;

    let item = kind.decode(&revision.value()).map_err(|reason| {
        Failure::invalid(format!(
            "This revision cannot be read: {reason}. Edit it, or restore an earlier one."
        ))
    })?;
    let siblings = drafts_imported_with(&app, kind, item.as_ref()).await?;
    shell.published = Arc::new(shell.published.with(kind, siblings.iter().chain([revision]))?);

    let site = &shell.published;
    let mut checker = LinkChecker::new(&app, site, media::all(&app.db).await?);
    if !revision.imported_as.is_empty() && item.source().is_some() {
        checker.expect_uploads_to_open();
    }
    let mut faults = workers::run(|| checker.faults(kind, slug, item.as_ref())).await;

    let format_day = |date| shell.day(date);
    faults.extend(warnings::for_revision(&app, site, &target, &history, revision, format_day));

    let name = format!("{}:{}:{slug}", kind.name(), revision.revision);
    shell.preview = Some(Preview {
        name: name.clone(),
        revision: revision.revision,
        is_newest: position == 0,
        version: revisions::version(&history),
        edit_url: target.link("edit"),
        history_url: format!("{}&revision={}", target.link("history"), revision.revision),
        faults,
    });

    let page = reader_page(shell, kind, slug).await?;
    Ok(stay_in_preview(page, &name, &siblings).await?)
}

/// The drafts of the site that a page was imported with. They are previewed as one.
async fn drafts_imported_with(
    app: &App,
    kind: Kind,
    item: &dyn Item,
) -> sqlx::Result<Vec<Revision>> {
    let section = item.source().and_then(|source| source.section.as_deref());
    let Some(section) = section.filter(|_| kind == Kind::Doc) else { return Ok(Vec::new()) };

    let mut drafts = revisions::latest(&app.db, kind).await?;
    drafts.retain(|latest| {
        !latest.is_published()
            && latest.imported_as == "draft"
            && latest.value()["source"]["section"] == section
    });
    Ok(drafts)
}

async fn reader_page(shell: Shell, kind: Kind, slug: &str) -> Result<Response, Failure> {
    shell.published.draw_item(kind, slug).await;

    match kind {
        Kind::System => systems::view(&shell, &SystemName::new(slug)).await,
        Kind::Doc => docs::view(&shell, slug),
        Kind::News => news::view(&shell, slug),
        Kind::Event => calendar::view(&shell, slug).await,
        Kind::Software => Ok(software::view(&shell, SystemName::new(slug))),
        Kind::Template => templates::view(shell, slug),
        Kind::SessionApp => sessions::preview(shell, slug).await,
    }
}

/// Points the page's links at the previews of `drafts`. It also adds the preview's name to its links
/// to the composer, which otherwise finds a script by its hash among published pages only.
async fn stay_in_preview(
    page: Response,
    name: &str,
    drafts: &[Revision],
) -> Result<Response, Failure> {
    let (parts, body) = page.into_parts();
    let bytes = axum::body::to_bytes(body, usize::MAX).await;
    let bytes = bytes.map_err(|cause| Failure::internal(&cause))?;

    let link = format!("href=\"/jobs/new?preview={name}&amp;script=");
    let html = String::from_utf8_lossy(&bytes).replace("href=\"/jobs/new?script=", &link);

    let slugs: HashSet<&str> = drafts.iter().map(|draft| draft.slug.as_str()).collect();
    let html = pattern!(r#"href="/docs/([a-z0-9/-]+)"#).replace_all(&html, |found: &Captures| {
        if !slugs.contains(&found[1]) {
            return found[0].to_owned();
        }
        format!("href=\"{}", records::link(Kind::Doc, "preview", &found[1]))
    });
    Ok(Response::from_parts(parts, Body::from(html.into_owned())))
}
