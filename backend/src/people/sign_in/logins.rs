//! Server-side records of who is signed in. The browser holds only a random secret.

use axum::{
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::{clock, clock::HOUR, secret};
use sqlx::AnyPool;

use super::Next;
use crate::{
    app::App,
    failure::Failure,
    identity::{Viewer, lookups::COOKIE},
    web,
    web::cookies,
};

const SIGN_OUT_COOKIE: &str = "signed_out";
const SIGN_OUT_SECONDS: i64 = 600;

/// What a sign-in at the provider brings besides the person.
#[derive(Default)]
pub(super) struct FromProvider {
    pub id_token: Option<String>,
    /// For the next page to show.
    pub message: Option<String>,
}

/// Signs the person in, in place of `previous`, and sends them on.
pub async fn start(
    app: &App,
    previous: Option<Viewer>,
    person: &Person,
    next: &Next,
) -> Result<Response, Failure> {
    start_with(app, previous, person, next, FromProvider::default()).await
}

pub(super) async fn start_with(
    app: &App,
    previous: Option<Viewer>,
    person: &Person,
    next: &Next,
    from_provider: FromProvider,
) -> Result<Response, Failure> {
    if crate::identity::people::is_disabled(&app.db, person).await? {
        return Err(Failure::new(
            ErrorCode::Disabled,
            "An admin has disabled your access to this portal. Ask your centre.",
        ));
    }
    if let Some(previous) = previous {
        end(&app.db, &previous.secret_hash).await?;
    }
    let now = clock::now();
    let secret = secret::generate();
    let seconds = i64::from(app.config.auth.login_hours.get()) * HOUR;
    sqlx::query("DELETE FROM logins WHERE expires_at <= $1").bind(now.0).execute(&app.db).await?;
    sqlx::query("UPDATE people SET signed_in_at = $1 WHERE id = $2")
        .bind(now.0)
        .bind(&person.id)
        .execute(&app.db)
        .await?;
    sqlx::query("INSERT INTO logins (secret_hash, person_id, csrf_token, expires_at, id_token) VALUES ($1, $2, $3, $4, NULLIF($5, ''))")
        .bind(secret::hash(&secret))
        .bind(&person.id)
        .bind(secret::generate())
        .bind(now.plus(seconds).0)
        .bind(from_provider.id_token.unwrap_or_default())
        .execute(&app.db)
        .await?;
    tracing::info!(person.id, person.unix_name = person.unix_name.as_deref(), "signed in");

    let onward = match from_provider.message {
        Some(message) => web::done(next.path(), message).into_response(),
        None => Redirect::to(next.path()).into_response(),
    };
    Ok((cookies::set(&app.config, COOKIE, &secret, seconds), onward).into_response())
}

/// Ends the sign-in. Its ID token stays a little longer, for `id_token_of_sign_out`.
pub(super) async fn sign_out(app: &App, viewer: &Viewer) -> Result<Response, Failure> {
    let now = clock::now();
    let secret = secret::generate();
    let mut db = app.db.begin().await?;

    sqlx::query("DELETE FROM sign_outs WHERE expires_at <= $1")
        .bind(now.0)
        .execute(&mut *db)
        .await?;
    let kept = sqlx::query(
        "INSERT INTO sign_outs (secret_hash, id_token, expires_at)
         SELECT CAST($1 AS TEXT), id_token, CAST($2 AS BIGINT) FROM logins
         WHERE secret_hash = $3 AND id_token IS NOT NULL",
    )
    .bind(secret::hash(&secret))
    .bind(now.plus(SIGN_OUT_SECONDS).0)
    .bind(&viewer.secret_hash)
    .execute(&mut *db)
    .await?;
    db.commit().await?;
    end(&app.db, &viewer.secret_hash).await?;

    let pointer = (kept.rows_affected() > 0)
        .then(|| cookies::set(&app.config, SIGN_OUT_COOKIE, &secret, SIGN_OUT_SECONDS));
    let cleared = cookies::clear(&app.config, COOKIE);
    Ok((cleared, pointer, Redirect::to("/auth/signed-out")).into_response())
}

/// Of the sign-in that this browser has just ended.
pub(super) async fn id_token_of_sign_out(
    app: &App,
    headers: &HeaderMap,
) -> sqlx::Result<Option<String>> {
    let Some(secret) = cookies::get(&app.config, headers, SIGN_OUT_COOKIE) else {
        return Ok(None);
    };

    sqlx::query_scalar("SELECT id_token FROM sign_outs WHERE secret_hash = $1 AND expires_at > $2")
        .bind(secret::hash(secret))
        .bind(clock::now().0)
        .fetch_optional(&app.db)
        .await
}

async fn end(db: &AnyPool, secret_hash: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM logins WHERE secret_hash = $1")
        .bind(secret_hash)
        .execute(db)
        .await
        .map(drop)
}
