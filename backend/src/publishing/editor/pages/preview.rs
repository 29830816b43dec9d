//! A revision as readers would see it.

use std::sync::Arc;

use axum::{Router, body::Body, extract::State, response::Response, routing::get};
use hpc_portal_base::workers;
use hpc_portal_shared::names::SystemName;

use crate::{
    app::App,
    content::{media, records::Kind, revisions},
    failure::Failure,
    jobs::templates,
    publishing::{
        calendar, docs,
        editor::{links::LinkChecker, target::Target, warnings},
        news, software, systems,
    },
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
    shell.published = Arc::new(shell.published.with(kind, slug, &revision.body)?);

    let site = &shell.published;
    let checker = LinkChecker::new(&app, site, media::all(&app.db).await?);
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
    Ok(name_preview_in_script_links(page, &name).await?)
}

async fn reader_page(shell: Shell, kind: Kind, slug: &str) -> Result<Response, Failure> {
    shell.published.draw_item(kind, slug).await;

    match kind {
        Kind::System => systems::view(&shell, &SystemName::new(slug)).await,
        Kind::Doc => docs::view(&shell, slug),
        Kind::News => news::view(&shell, slug),
        Kind::Event => calendar::view(&shell, slug),
        Kind::Software => Ok(software::view(&shell, SystemName::new(slug))),
        Kind::Template => templates::view(shell, slug),
    }
}

/// Adds the preview's name to the page's links to the composer, which otherwise finds a script by
/// its hash among published pages only.
async fn name_preview_in_script_links(page: Response, name: &str) -> Result<Response, Failure> {
    let (parts, body) = page.into_parts();
    let bytes = axum::body::to_bytes(body, usize::MAX).await;
    let bytes = bytes.map_err(|cause| Failure::internal(&cause))?;

    let link = format!("href=\"/jobs/new?preview={name}&amp;script=");
    let html = String::from_utf8_lossy(&bytes).replace("href=\"/jobs/new?script=", &link);
    Ok(Response::from_parts(parts, Body::from(html)))
}
