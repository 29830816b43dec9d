//! The table of feed tokens.

use hpc_portal_base::{clock, secret};
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use sqlx::{AnyConnection, AnyPool, FromRow, Row, any::AnyRow};

use super::{Feed, Purpose};

pub struct NewFeed<'a> {
    pub id: String,
    pub secret_hash: String,
    pub name: &'a str,
    pub purpose: Purpose,
    pub system: SystemName,
    pub hostlist: &'a str,
}

impl FromRow<'_, AnyRow> for Feed {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let system: String = row.try_get("system")?;

        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            purpose: row.try_get("purpose")?,
            system: system.into(),
            hostlist: row.try_get("hostlist")?,
            created_at: Timestamp(row.try_get("created_at")?),
        })
    }
}

pub async fn insert(db: &mut AnyConnection, feed: &NewFeed<'_>) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO feed_tokens (id, secret_hash, name, purpose, system, hostlist, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    )
    .bind(&feed.id)
    .bind(&feed.secret_hash)
    .bind(feed.name)
    .bind(feed.purpose.name())
    .bind(feed.system.as_str())
    .bind(feed.hostlist)
    .bind(clock::now().0)
    .execute(db)
    .await?;
    Ok(())
}

/// Finds the feed whose secret a caller has sent.
pub async fn find_by_token(db: &AnyPool, token: &str) -> sqlx::Result<Option<Feed>> {
    sqlx::query_as("SELECT * FROM feed_tokens WHERE secret_hash = $1")
        .bind(secret::hash(token))
        .fetch_optional(db)
        .await
}

pub async fn revoke_named(db: &AnyPool, name: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM feed_tokens WHERE name = $1").bind(name).execute(db).await?;
    Ok(())
}
