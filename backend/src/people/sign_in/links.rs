//! One-time sign-in links, made on the command line.

use anyhow::ensure;
use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::get,
};
use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock, secret};
use hpc_portal_shared::names;
use sqlx::AnyPool;

use super::{Next, logins};
use crate::{
    app::App,
    audit::Actor,
    failure::Failure,
    identity::{Viewer, people, people::Identity},
    web::{AppError, Shell, page},
};

pub const MINUTES: i64 = 15;

pub fn router() -> Router<App> {
    Router::new().route("/auth/link/{secret}", get(confirm).post(redeem))
}

/// The person who has this Unix name, made if need be, and the path of their link.
pub async fn create(
    db: &AnyPool,
    unix_name: &str,
    role: Option<Role>,
) -> anyhow::Result<(Person, String)> {
    ensure!(
        names::is_unix_name(unix_name),
        "“{unix_name}” is not a user name: use letters, digits and . _ - @"
    );
    let mut person = match people::by_unix_name(db, unix_name).await? {
        Some(person) => person,
        None => {
            let role = if people::has_admin(db).await? { Role::User } else { Role::Admin };
            let identity = Identity {
                issuer: people::LOCAL.to_owned(),
                subject: unix_name.to_owned(),
                name: unix_name.to_owned(),
                email: None,
                role,
                unix_name: Some(unix_name.to_owned()),
            };

            // Someone whom this command made may have lost that Unix name since, or never had it.
            match people::by_identity(db, &identity).await? {
                Some(person) => person,
                None => people::save(db, &identity).await?,
            }
        }
    };
    ensure!(
        !people::is_disabled(db, &person).await?,
        "{} is disabled; an admin enables them at /admin/people",
        person.name
    );
    if let Some(role) = role {
        people::set_role(db, &person, role).await?;
        person.role = role;
    }
    let now = clock::now();
    let secret = secret::generate();
    sqlx::query("DELETE FROM login_links WHERE expires_at <= $1").bind(now.0).execute(db).await?;
    sqlx::query("INSERT INTO login_links (secret_hash, person_id, expires_at) VALUES ($1, $2, $3)")
        .bind(secret::hash(&secret))
        .bind(&person.id)
        .bind(now.plus(MINUTES * 60).0)
        .execute(db)
        .await?;
    Actor::Command("login-link")
        .did(db, "made a sign-in link for", unix_name, &format!("As {}", person.role))
        .await?;
    Ok((person, format!("/auth/link/{secret}")))
}

#[derive(Template)]
#[template(path = "auth/link.html")]
struct Confirm {
    shell: Shell,
    person: Person,
}

/// Opening the link does not use it up: mail and chat programs open links to preview them.
async fn confirm(
    State(app): State<App>,
    shell: Shell,
    Path(secret): Path<String>,
) -> Result<Response, AppError> {
    Ok(page(&Confirm { shell, person: holder(&app.db, &secret).await? }))
}

async fn redeem(
    State(app): State<App>,
    previous: Option<Viewer>,
    Path(secret): Path<String>,
) -> Result<Response, AppError> {
    let person = holder(&app.db, &secret).await?;
    let deleted = sqlx::query("DELETE FROM login_links WHERE secret_hash = $1")
        .bind(secret::hash(&secret))
        .execute(&app.db)
        .await?;
    if deleted.rows_affected() == 0 {
        return Err(used_up().into());
    }
    Ok(logins::start(&app, previous, &person, &Next::default()).await?)
}

async fn holder(db: &AnyPool, secret: &str) -> Result<Person, Failure> {
    let row: Option<people::PersonRow> = sqlx::query_as("SELECT people.* FROM login_links JOIN people ON people.id = person_id WHERE secret_hash = $1 AND expires_at > $2")
        .bind(secret::hash(secret))
        .bind(clock::now().0)
        .fetch_optional(db)
        .await?
        ;

    row.map(Person::from).ok_or_else(used_up)
}

fn used_up() -> Failure {
    Failure::not_found("This sign-in link has been used or has expired. Ask for a new one.")
}
