//! The table of the audit log.

use std::collections::BTreeSet;

use hpc_portal_base::{clock, secret};
use sqlx::{Any, Executor};

use crate::database::without_nul;

pub struct NewEntry<'a> {
    pub person_id: Option<&'a str>,
    pub actor: &'a str,
    pub action: &'a str,
    pub subject: &'a str,
    pub detail: &'a str,
}

pub async fn insert(
    db: impl Executor<'_, Database = Any>,
    entry: NewEntry<'_>,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO audit (id, microseconds, person_id, actor, action, subject, detail)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    )
    .bind(secret::id())
    .bind(clock::now_in_microseconds())
    .bind(entry.person_id.map(str::to_owned))
    .bind(without_nul(entry.actor))
    .bind(without_nul(entry.action))
    .bind(without_nul(entry.subject))
    .bind(without_nul(entry.detail))
    .execute(db)
    .await?;
    Ok(())
}

/// Everything that an action was done to, as far back as the log is kept.
pub async fn subjects_of(
    db: impl Executor<'_, Database = Any>,
    action: &str,
) -> sqlx::Result<BTreeSet<String>> {
    let query = sqlx::query_scalar("SELECT DISTINCT subject FROM audit WHERE action = $1");
    let subjects: Vec<String> = query.bind(action).fetch_all(db).await?;

    Ok(subjects.into_iter().collect())
}
