use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::{get, post},
};
use hpc_portal_shared::urls;

use crate::{
    app::App,
    identity::Viewer,
    messages::{notices, notices::Notice, subscriptions, subscriptions::Settings},
    web::{AppError, Done, Fields, Shell, VerifiedForm, done, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/notices", get(show).post(save))
        .route("/systems/{system}/jobs/{id}/watch", post(watch))
}

#[derive(Template)]
#[template(path = "notices/list.html")]
struct List {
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
    let notices = notices::of(&app.db, &person.id).await?;
    let settings = subscriptions::settings(&app.db, &person.id).await?;
    notices::mark_read(&app.db, &person.id).await?;
    shell.unread_notices = 0;
    Ok(page(&List {
        shell,
        notices,
        settings,
        address: person.email.filter(|_| app.config.mail.is_some()),
    }))
}

async fn save(
    State(app): State<App>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Done, AppError> {
    let [started, ended, failed, purge, email] =
        ["started", "ended", "failed", "purge", "email"].map(|name| fields.contains_key(name));
    subscriptions::set_settings(
        &app.db,
        &viewer.person.id,
        Settings { started, ended, failed, purge, email },
    )
    .await?;
    Ok(done("/notices", "Your choices are saved."))
}

async fn watch(
    State(app): State<App>,
    Path((system, id)): Path<(String, String)>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Done, AppError> {
    let is_watching = !fields.contains_key("stop");
    let id = super::api::set_watching(&app, &viewer.person, &system, &id, is_watching).await?;

    let outcome = if is_watching {
        "You will be told about this job."
    } else {
        "You no longer watch this job."
    };
    Ok(done(urls::job(&system, id), outcome))
}
