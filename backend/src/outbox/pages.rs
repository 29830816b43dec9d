//! Mail that may or may not have gone out. An admin decides.

use axum::{
    Router,
    extract::{Path, State},
    response::Redirect,
    routing::post,
};
use sqlx::AnyPool;

use super::Stored;
use crate::{
    app::App,
    auth::Role,
    clock,
    web::{AppError, Fields, VerifiedForm},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin/outbox/{id}", post(decide))
}

pub async fn in_doubt(db: &AnyPool) -> sqlx::Result<Vec<Stored>> {
    sqlx::query_as(
        "SELECT * FROM outbox WHERE may_be_sent = 1 AND due <= $1 ORDER BY created_at LIMIT 100",
    )
    .bind(clock::now().0)
    .fetch_all(db)
    .await
}

async fn decide(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Redirect, AppError> {
    viewer.person.require(Role::Admin)?;
    let statement = match fields.contains_key("discard") {
        true => "DELETE FROM outbox WHERE id = $1 AND may_be_sent = 1 AND due <= $2",
        false => {
            "UPDATE outbox SET may_be_sent = 0, created_at = $2 WHERE id = $1 AND may_be_sent = 1 AND due <= $2"
        }
    };
    sqlx::query(statement).bind(id.replace('\0', "")).bind(clock::now().0).execute(&app.db).await?;
    Ok(Redirect::to("/admin"))
}
