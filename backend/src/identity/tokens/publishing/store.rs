//! The table of publishing tokens.

use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock, secret};
use hpc_portal_shared::timestamp::Timestamp;
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};

use super::token::{PREFIX, Token, kinds_saved_by};
use crate::{
    audit::Actor,
    database,
    failure::Failure,
    identity::tokens::{
        Grant, Life,
        new::{NewToken, refuse_repeat},
    },
};

impl FromRow<'_, AnyRow> for Token {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            role: database::parsed(row, "role")?,
            made_by: row.try_get("made_by")?,
            life: Life::from_row(row)?,
        })
    }
}

/// Makes a token, and returns its secret, which is not stored.
pub async fn create(
    db: &AnyPool,
    actor: Actor<'_>,
    new: &NewToken,
    saves_all_kinds: bool,
) -> Result<String, Failure> {
    let token = format!("{PREFIX}{}", secret::generate());
    let role = if saves_all_kinds { Role::Admin } else { Role::Editor };

    let mut transaction = db.begin().await?;
    sqlx::query(
        "INSERT INTO publishing_tokens (id, secret_hash, name, role, made_by, created_at, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    )
    .bind(&new.id)
    .bind(secret::hash(&token))
    .bind(&new.name)
    .bind(role.to_string())
    .bind(actor.name())
    .bind(clock::now().0)
    .bind(new.expires_at.0)
    .execute(&mut *transaction)
    .await
    .map_err(refuse_repeat)?;

    let detail = kinds_saved_by(role);
    actor.record(&mut *transaction, "made the publishing token", &new.name, detail).await?;

    transaction.commit().await?;
    Ok(token)
}

pub async fn list(db: &AnyPool) -> sqlx::Result<Vec<Token>> {
    sqlx::query_as("SELECT * FROM publishing_tokens ORDER BY name, created_at").fetch_all(db).await
}

/// Deletes a token, and returns its name if there was such a token.
pub async fn revoke(db: &AnyPool, by: &Person, id: &str) -> sqlx::Result<Option<String>> {
    let mut transaction = db.begin().await?;
    let mut names: Vec<String> =
        sqlx::query_scalar("DELETE FROM publishing_tokens WHERE id = $1 RETURNING name")
            .bind(id.replace('\0', " "))
            .fetch_all(&mut *transaction)
            .await?;

    for name in &names {
        Actor::from(by).record(&mut *transaction, "revoked the publishing token", name, "").await?;
    }

    transaction.commit().await?;
    Ok(names.pop())
}

/// Finds what an unexpired token allows, and records its use.
pub async fn grant(db: &AnyPool, secret_hash: &str) -> sqlx::Result<Option<Grant>> {
    let token: Option<Token> = sqlx::query_as(
        "SELECT * FROM publishing_tokens WHERE secret_hash = $1 AND expires_at > $2",
    )
    .bind(secret_hash)
    .bind(clock::now().0)
    .fetch_optional(db)
    .await?;
    let Some(token) = token else { return Ok(None) };

    let now = clock::now();
    if token.life.should_record_use(now) {
        // A full disk must not stop reading.
        record_use(db, secret_hash, now).await.ok();
    }

    Ok(Some(token.grant()))
}

async fn record_use(db: &AnyPool, secret_hash: &str, now: Timestamp) -> sqlx::Result<()> {
    sqlx::query("UPDATE publishing_tokens SET last_used_at = $1 WHERE secret_hash = $2")
        .bind(now.0)
        .bind(secret_hash)
        .execute(db)
        .await?;
    Ok(())
}
