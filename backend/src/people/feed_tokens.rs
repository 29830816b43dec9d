use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;

use crate::{
    app::App,
    audit::Actor,
    failure::Failure,
    identity::feeds::{Feed, Purpose, Request},
    web,
    web::{Admin, AppError, Csrf, Done, Shell, VerifiedForm, page},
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
    /// Shown this once.
    created: Option<String>,
}

#[derive(Deserialize)]
struct Form {
    #[serde(flatten)]
    request: Request,
    #[serde(default)]
    key: String,
}

async fn view(shell: Shell, form: Request, created: Option<String>) -> Result<Response, Failure> {
    let feeds = sqlx::query_as("SELECT * FROM feed_tokens ORDER BY system, purpose, name")
        .fetch_all(&shell.app.db)
        .await?;

    Ok(page(&Feeds { shell, feeds, form, created }))
}

async fn show(shell: Shell, _: Admin) -> Result<Response, AppError> {
    Ok(view(shell, Request::default(), None).await?)
}

async fn create(
    State(app): State<App>,
    shell: Shell,
    VerifiedForm(Admin(viewer), Form { request, key }): VerifiedForm<Form, Admin>,
) -> Result<Response, AppError> {
    let actor = Actor::from(&viewer.person);

    let token = request.grant_once(&app.db, actor, &app.config.limits, &key).await?;
    Ok(view(shell, request, Some(token)).await?)
}

async fn revoke(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(Admin(viewer), _): VerifiedForm<Csrf, Admin>,
) -> Result<Done, AppError> {
    let mut db = app.db.begin().await?;
    let delete = sqlx::query_scalar("DELETE FROM feed_tokens WHERE id = $1 RETURNING name");
    let mut names: Vec<String> = delete.bind(id.replace('\0', "")).fetch_all(&mut *db).await?;
    let name =
        names.pop().ok_or_else(|| Failure::conflict("This token has been revoked already."))?;

    Actor::from(&viewer.person).did(&mut *db, "revoked the feed token", &name, "").await?;
    db.commit().await?;
    Ok(web::done("/admin/feeds", format!("The token “{name}” is revoked.")))
}
