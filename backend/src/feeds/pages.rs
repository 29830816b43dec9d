use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};

use super::{Feed, Purpose, Request};
use crate::{
    app::App,
    audit::Actor,
    auth::{Role, Viewer},
    web::{AppError, Shell, VerifiedForm, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/admin/feeds", get(show).post(create))
        .route("/admin/feeds/{id}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "admin/feeds.html")]
struct Feeds {
    shell: Shell,
    feeds: Vec<Feed>,
    form: Request,
    /// The new token, shown this once, or why there is none.
    outcome: Option<Result<String, AppError>>,
}

async fn view(
    shell: Shell,
    form: Request,
    outcome: Option<Result<String, AppError>>,
) -> Result<Response, AppError> {
    let feeds = sqlx::query_as("SELECT * FROM feed_tokens ORDER BY system, purpose, name")
        .fetch_all(&shell.app.db)
        .await?;
    let status = outcome
        .as_ref()
        .and_then(|it| it.as_ref().err())
        .map_or(StatusCode::OK, |error| error.status);
    Ok((status, page(&Feeds { shell, feeds, form, outcome })).into_response())
}

async fn show(shell: Shell, viewer: Viewer) -> Result<Response, AppError> {
    viewer.person.require(Role::Admin)?;
    view(shell, Request::default(), None).await
}

async fn create(
    shell: Shell,
    VerifiedForm(viewer, form): VerifiedForm<Request>,
) -> Result<Response, AppError> {
    viewer.person.require(Role::Admin)?;
    let outcome =
        form.grant(&shell.app.db, (&viewer.person).into(), &shell.app.config.limits).await;
    view(shell, form, Some(outcome)).await
}

async fn revoke(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Redirect, AppError> {
    viewer.person.require(Role::Admin)?;
    let delete = sqlx::query_scalar("DELETE FROM feed_tokens WHERE id = $1 RETURNING name");
    let names: Vec<String> = delete.bind(id.replace('\0', "")).fetch_all(&app.db).await?;
    for name in names {
        Actor::from(&viewer.person).did(&app.db, "revoked the feed token", &name, "").await?;
    }
    Ok(Redirect::to("/admin/feeds"))
}
