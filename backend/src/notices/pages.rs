use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::{Redirect, Response},
    routing::{get, post},
};
use hpc_portal_shared::urls;

use super::{
    store::{self, Notice},
    wishes::{self, Settings},
};
use crate::{
    app::App,
    auth::Viewer,
    web::{AppError, Fields, Shell, VerifiedForm, page},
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
    let (notices, settings) =
        (store::of(&app.db, &person.id).await?, wishes::settings(&app.db, &person.id).await?);
    store::mark_read(&app.db, &person.id).await?;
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
) -> Result<Redirect, AppError> {
    let [started, ended, failed, purge, email] =
        ["started", "ended", "failed", "purge", "email"].map(|name| fields.contains_key(name));
    wishes::set_settings(
        &app.db,
        &viewer.person.id,
        Settings { started, ended, failed, purge, email },
    )
    .await?;
    Ok(Redirect::to("/notices"))
}

async fn watch(
    State(app): State<App>,
    Path((system, id)): Path<(String, String)>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Redirect, AppError> {
    let id =
        super::api::set_watching(&app, &viewer.person, &system, &id, !fields.contains_key("stop"))
            .await?;
    Ok(Redirect::to(&urls::job(&system, id)))
}
