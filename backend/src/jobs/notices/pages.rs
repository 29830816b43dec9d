//! The page of notices, and the forms that choose which to get.

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::{get, post},
};
use hpc_portal_api_types::notices::{Notice, Settings};
use hpc_portal_shared::urls;

use super::watch::set_watching;
use crate::{
    app::App,
    identity::Viewer,
    jobs::params::JobPath,
    messages::{notices, subscriptions},
    web::{AppError, Done, Fields, Shell, VerifiedForm, done, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/notices", get(show).post(save_settings))
        .route("/systems/{system}/jobs/{id}/watch", post(watch))
}

#[derive(Template)]
#[template(path = "notices/list.html")]
struct NoticesPage {
    shell: Shell,
    notices: Vec<Notice>,
    settings: Settings,
    /// Where mail would go, if the portal can send it.
    address: Option<String>,
}

async fn show(
    State(app): State<App>,
    mut shell: Shell,
    Viewer { person, .. }: Viewer,
) -> Result<Response, AppError> {
    let notices = notices::for_person(&app.db, &person.id).await?;
    let settings = subscriptions::settings(&app.db, &person.id).await?;
    let address = if app.config.mail.is_some() { person.email } else { None };

    notices::mark_read(&app.db, &person.id).await?;
    shell.unread_notices = 0;

    Ok(page(&NoticesPage { shell, notices, settings, address }))
}

async fn save_settings(
    State(app): State<App>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Done, AppError> {
    let settings = Settings {
        started: fields.contains_key("started"),
        ended: fields.contains_key("ended"),
        failed: fields.contains_key("failed"),
        purge: fields.contains_key("purge"),
        email: fields.contains_key("email"),
    };
    subscriptions::set_settings(&app.db, &viewer.person.id, settings).await?;

    Ok(done("/notices", "Your choices are saved."))
}

async fn watch(
    State(app): State<App>,
    Path(path): Path<JobPath>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Done, AppError> {
    let is_watching = !fields.contains_key("stop");
    let id = set_watching(&app, &viewer.person, &path.system, &path.id, is_watching).await?;

    let outcome = if is_watching {
        "You will be told about this job."
    } else {
        "You no longer watch this job."
    };
    Ok(done(urls::job(&path.system, id), outcome))
}
