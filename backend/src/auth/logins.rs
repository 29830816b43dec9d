//! Server-side records of who is signed in. The browser holds only a random secret.

use axum::response::{IntoResponse, Redirect, Response};
use sqlx::AnyPool;

use super::{Next, Person};
use crate::{
    app::App,
    clock::{self, HOUR},
    secret,
    web::{AppError, cookies},
};

pub const COOKIE: &str = "login";

/// Signs the person in, in place of `previous`, and sends them on.
pub async fn start(
    app: &App,
    previous: Option<super::Viewer>,
    person: &Person,
    next: &Next,
) -> Result<Response, AppError> {
    if super::people::is_disabled(&app.db, person).await? {
        return Err(AppError::forbidden(
            "disabled",
            "An admin has disabled your access to this portal. Ask your centre.",
        ));
    }
    if let Some(previous) = previous {
        end(&app.db, &previous.secret_hash).await?;
    }
    let (now, secret) = (clock::now(), secret::generate());
    let seconds = i64::from(app.config.auth.login_hours.get()) * HOUR;
    sqlx::query("DELETE FROM logins WHERE expires_at <= $1").bind(now.0).execute(&app.db).await?;
    sqlx::query("INSERT INTO logins (secret_hash, person_id, csrf_token, expires_at) VALUES ($1, $2, $3, $4)")
        .bind(secret::hash(&secret))
        .bind(&person.id)
        .bind(secret::generate())
        .bind(now.plus(seconds).0)
        .execute(&app.db)
        .await?;
    tracing::info!(person.id, person.unix_name, "signed in");
    Ok((cookies::set(&app.config, COOKIE, &secret, seconds), Redirect::to(next.path()))
        .into_response())
}

pub(super) async fn end(db: &AnyPool, secret_hash: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM logins WHERE secret_hash = $1")
        .bind(secret_hash)
        .execute(db)
        .await
        .map(drop)
}
