//! The record of each session.

use std::collections::HashSet;

use futures_util::TryStreamExt;
use hpc_portal_base::{clock, secret};
use hpc_portal_shared::{job::JobId, names::SystemName, timestamp::Timestamp};
use serde::de::DeserializeOwned;
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};

use crate::{
    database::to_json,
    sessions::session::{Ending, Session},
};

impl FromRow<'_, AnyRow> for Session {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let time = |column: &str| row.try_get::<Option<i64>, _>(column).map(|at| at.map(Timestamp));
        let job: Option<String> = row.try_get("job_id")?;
        let reason: Option<String> = row.try_get("ending")?;
        let is_failure = row.try_get::<i64, _>("has_failed")? != 0;

        Ok(Self {
            id: row.try_get("id")?,
            person_id: row.try_get("person_id")?,
            system: row.try_get::<String, _>("system")?.into(),
            user_name: row.try_get::<String, _>("user_name")?.into(),
            title: row.try_get("title")?,
            kind: json(row, "kind")?,
            name: row.try_get("name")?,
            slot: row.try_get::<i64, _>("slot")? as usize,
            request: json(row, "request")?,
            draft: json(row, "draft")?,
            folder: row.try_get("folder")?,
            job: job.and_then(|id| id.parse().ok()),
            created_at: Timestamp(row.try_get("created_at")?),
            ready_at: time("ready_at")?,
            kept_at: time("kept_at")?,
            idle_warned_at: time("idle_warned_at")?,
            ending: reason.map(|reason| Ending { reason, is_failure }),
        })
    }
}

fn json<T: DeserializeOwned>(row: &AnyRow, column: &str) -> sqlx::Result<T> {
    let text: String = row.try_get(column)?;
    serde_json::from_str(&text).map_err(|cause| sqlx::Error::Decode(cause.into()))
}

/// Returns `false` if another session has taken the key or the slot.
pub async fn insert(db: &AnyPool, session: &Session, key: &str, token: &str) -> sqlx::Result<bool> {
    let inserted = sqlx::query(
        "INSERT INTO sessions (id, person_id, system, user_name, title, kind, name, slot,
                               idempotency_key, request, draft, folder, token_hash, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) ON CONFLICT DO NOTHING",
    )
    .bind(&session.id)
    .bind(&session.person_id)
    .bind(session.system.as_str())
    .bind(session.user_name.as_str())
    .bind(&session.title)
    .bind(to_json(&session.kind))
    .bind(&session.name)
    .bind(session.slot as i64)
    .bind(key)
    .bind(to_json(&session.request))
    .bind(to_json(&session.draft))
    .bind(&session.folder)
    .bind(secret::hash(token))
    .bind(session.created_at.0)
    .execute(db)
    .await?;

    Ok(inserted.rows_affected() > 0)
}

/// Deletes a session that has no job.
pub async fn forget(db: &AnyPool, id: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM sessions WHERE id = $1 AND job_id IS NULL")
        .bind(id)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn by_id(db: &AnyPool, id: &str) -> sqlx::Result<Option<Session>> {
    sqlx::query_as("SELECT * FROM sessions WHERE id = $1").bind(id).fetch_optional(db).await
}

pub async fn by_key(db: &AnyPool, person_id: &str, key: &str) -> sqlx::Result<Option<Session>> {
    sqlx::query_as("SELECT * FROM sessions WHERE person_id = $1 AND idempotency_key = $2")
        .bind(person_id)
        .bind(key)
        .fetch_optional(db)
        .await
}

/// The person's session that has this name now, or else the last that had it.
pub async fn by_name(db: &AnyPool, person_id: &str, name: &str) -> sqlx::Result<Option<Session>> {
    sqlx::query_as(
        "SELECT * FROM sessions WHERE person_id = $1 AND name = $2
         ORDER BY ended_at IS NULL DESC, created_at DESC LIMIT 1",
    )
    .bind(person_id)
    .bind(name)
    .fetch_optional(db)
    .await
}

pub async fn by_secret(db: &AnyPool, secret: &str) -> sqlx::Result<Option<Session>> {
    sqlx::query_as("SELECT * FROM sessions WHERE secret_hash = $1")
        .bind(secret::hash(secret))
        .fetch_optional(db)
        .await
}

/// Uses up a start token, and makes `secret` the one way to link its session.
pub async fn trade_token(db: &AnyPool, token: &str, secret: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE sessions SET token_hash = NULL, secret_hash = $1 WHERE token_hash = $2")
        .bind(secret::hash(secret))
        .bind(secret::hash(token))
        .execute(db)
        .await?;

    Ok(())
}

/// The person's sessions that have not ended, newest first.
pub async fn open_of(db: &AnyPool, person_id: &str) -> sqlx::Result<Vec<Session>> {
    sqlx::query_as(
        "SELECT * FROM sessions WHERE person_id = $1 AND ended_at IS NULL
         ORDER BY created_at DESC, slot DESC",
    )
    .bind(person_id)
    .fetch_all(db)
    .await
}

/// The person's open sessions whose job Slurm has not confirmed, newest first.
pub async fn unconfirmed_of(db: &AnyPool, person_id: &str) -> sqlx::Result<Vec<Session>> {
    sqlx::query_as(
        "SELECT * FROM sessions WHERE person_id = $1 AND ended_at IS NULL AND job_id IS NULL
         ORDER BY created_at DESC, slot DESC",
    )
    .bind(person_id)
    .fetch_all(db)
    .await
}

/// What an open session keeps its owner's next one from taking.
pub struct Place {
    pub session_id: String,
    pub slot: usize,
    pub name: String,
}

pub async fn places_of(db: &AnyPool, person_id: &str) -> sqlx::Result<Vec<Place>> {
    sqlx::query_as("SELECT id, slot, name FROM sessions WHERE person_id = $1 AND ended_at IS NULL")
        .bind(person_id)
        .fetch(db)
        .map_ok(|(session_id, slot, name): (String, i64, String)| Place {
            session_id,
            slot: slot as usize,
            name,
        })
        .try_collect()
        .await
}

/// The person's sessions that ended last.
pub async fn last_ended_of(
    db: &AnyPool,
    person_id: &str,
    limit: i64,
) -> sqlx::Result<Vec<Session>> {
    sqlx::query_as(
        "SELECT * FROM sessions WHERE person_id = $1 AND ended_at IS NOT NULL
         ORDER BY ended_at DESC, id LIMIT $2",
    )
    .bind(person_id)
    .bind(limit)
    .fetch_all(db)
    .await
}

/// The ids of the system's sessions that have not ended.
pub async fn open_on(db: &AnyPool, system: &SystemName) -> sqlx::Result<HashSet<String>> {
    let ids = sqlx::query_scalar("SELECT id FROM sessions WHERE system = $1 AND ended_at IS NULL")
        .bind(system.as_str())
        .fetch_all(db)
        .await?;

    Ok(ids.into_iter().collect())
}

pub async fn set_job(db: &AnyPool, id: &str, job: JobId) -> sqlx::Result<()> {
    sqlx::query("UPDATE sessions SET job_id = $1 WHERE id = $2")
        .bind(job.to_string())
        .bind(id)
        .execute(db)
        .await?;

    Ok(())
}

/// Returns whether it had not been ready before.
pub async fn mark_ready(db: &AnyPool, id: &str) -> sqlx::Result<bool> {
    update_at_now(db, id, "UPDATE sessions SET ready_at = $1 WHERE id = $2 AND ready_at IS NULL")
        .await
}

pub async fn mark_kept(db: &AnyPool, id: &str) -> sqlx::Result<()> {
    let statement = "UPDATE sessions SET kept_at = $1, idle_warned_at = NULL WHERE id = $2";
    update_at_now(db, id, statement).await.map(drop)
}

/// Returns `false` if there has been a warning since `idle_since`, so that one replica gives it.
pub async fn mark_idle_warned(db: &AnyPool, id: &str, idle_since: Timestamp) -> sqlx::Result<bool> {
    let updated = sqlx::query(
        "UPDATE sessions SET idle_warned_at = $1 WHERE id = $2 AND COALESCE(idle_warned_at, 0) <= $3",
    )
    .bind(clock::now().0)
    .bind(id)
    .bind(idle_since.0)
    .execute(db)
    .await?;

    Ok(updated.rows_affected() > 0)
}

async fn update_at_now(db: &AnyPool, id: &str, statement: &'static str) -> sqlx::Result<bool> {
    let updated = sqlx::query(statement).bind(clock::now().0).bind(id).execute(db).await?;
    Ok(updated.rows_affected() > 0)
}

/// Records the end, unless one has been recorded already.
pub async fn end(db: &AnyPool, id: &str, ending: &Ending) -> sqlx::Result<()> {
    let statement = "UPDATE sessions SET ended_at = $1, ending = $2, has_failed = $3
                     WHERE id = $4 AND ended_at IS NULL";
    write_ending(db, id, ending, statement).await
}

/// Records an end that the portal has caused. Its reason is better than what Slurm gives.
pub async fn end_on_purpose(db: &AnyPool, id: &str, ending: &Ending) -> sqlx::Result<()> {
    let statement = "UPDATE sessions SET ended_at = $1, ending = $2, has_failed = $3 WHERE id = $4";
    write_ending(db, id, ending, statement).await
}

async fn write_ending(
    db: &AnyPool,
    id: &str,
    ending: &Ending,
    statement: &'static str,
) -> sqlx::Result<()> {
    sqlx::query(statement)
        .bind(clock::now().0)
        .bind(&ending.reason)
        .bind(i64::from(ending.is_failure))
        .bind(id)
        .execute(db)
        .await?;

    Ok(())
}
