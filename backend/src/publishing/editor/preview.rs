//! A revision as readers would see it.

use std::sync::Arc;

use axum::{Router, body::Body, extract::State, response::Response, routing::get};
use hpc_portal_base::workers;

use super::{Target, links::Checker};
use crate::{
    app::App,
    content::{media, readers, records::Kind, require_publishable, revisions, revisions::Revision},
    failure::Failure,
    jobs::templates,
    publishing::{calendar, docs, news, software, systems},
    web::{AppError, Preview, Shell},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin/{kind}/preview", get(preview))
}

/// The reader's own page, drawn from a site in which this revision is published.
async fn preview(
    State(app): State<App>,
    mut shell: Shell,
    mut target: Target,
) -> Result<Response, AppError> {
    let history = target.find(&mut *app.db.acquire().await?).await?;
    let position = target.position_in(&history)?;
    let revision = &history[position];
    let kind = target.kind;
    let slug = &target.slug;

    let item = kind.decode(&revision.value()).map_err(|why| {
        Failure::invalid(format!(
            "This revision cannot be read: {why}. Edit it, or restore an earlier one."
        ))
    })?;
    shell.published = Arc::new(shell.published.with(kind, slug, &revision.body)?);

    let checker = Checker::new(&app, &shell.published, media::all(&app.db).await?);
    let mut faults = workers::run(|| checker.faults(kind, slug, item.as_ref())).await;
    faults.extend(warnings(&shell, &target, &history, revision));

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

    shell.published.draw_item(kind, slug).await;
    let page = match kind {
        Kind::System => systems::view(&shell, slug).await,
        Kind::Doc => docs::view(&shell, slug),
        Kind::News => news::view(&shell, slug),
        Kind::Event => calendar::view(&shell, slug),
        Kind::Software => software::view(&shell, slug),
        Kind::Template => templates::view(shell, slug),
    };
    Ok(with_own_scripts(page?, &name).await?)
}

/// What someone should know before they publish this revision.
fn warnings(
    shell: &Shell,
    target: &Target,
    history: &[Revision],
    revision: &Revision,
) -> Vec<String> {
    let record = revision.value();
    let mut warnings = Vec::new();

    // An older revision can only be restored, which keeps the readers.
    if history.first().is_some_and(|latest| latest.revision == revision.revision) {
        warnings.extend(readers::widening(history, revision));
    }
    if require_publishable(target.kind, &record).is_err() {
        warnings.push("It holds two versions of a passage, so it cannot be published.".to_owned());
    }
    if let Some(latest) = history.first().filter(|latest| latest.revision != revision.revision) {
        warnings.push(format!("{} has saved revision {} since.", latest.author, latest.revision));
    }
    if let Some(date) = news::held_until(target.kind, &record) {
        warnings.push(format!("Readers see it from its date, {}.", shell.day(date)));
    }
    if target.kind == Kind::System {
        warnings.extend(systems::drift::sentences(&shell.app, &shell.published, &target.slug));
    }
    warnings
}

/// The composer finds a script by its hash among published pages. These links name the preview.
async fn with_own_scripts(page: Response, name: &str) -> Result<Response, Failure> {
    let (parts, body) = page.into_parts();
    let html = axum::body::to_bytes(body, usize::MAX).await;
    let html = html.map_err(|cause| Failure::internal(&cause))?;

    let link = format!("href=\"/jobs/new?preview={name}&amp;script=");
    let html = String::from_utf8_lossy(&html).replace("href=\"/jobs/new?script=", &link);
    Ok(Response::from_parts(parts, Body::from(html)))
}
