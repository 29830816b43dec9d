//! The tables of findings, and of the values that they had earlier.

use hpc_portal_base::secret;
use hpc_portal_shared::{
    health::{Event, Finding},
    names::SystemName,
    timestamp::Timestamp,
};
use sqlx::{AnyConnection, AnyPool};

use crate::{
    database::{from_json, to_json},
    health::topics,
};

#[derive(sqlx_macros::FromRow)]
struct FindingRow {
    id: String,
    finding: String,
    opened_at: i64,
    cleared_at: Option<i64>,
}

impl FindingRow {
    fn into_event(self) -> sqlx::Result<Event> {
        Ok(Event {
            id: self.id,
            finding: from_json(&self.finding)?,
            opened_at: Timestamp(self.opened_at),
            cleared_at: self.cleared_at.map(Timestamp),
            acknowledged_until: None,
            note: None,
        })
    }
}

/// The findings that were open at any time in a period, as they read at its end.
/// They come without their acknowledgements.
pub async fn during(
    db: &AnyPool,
    system: &SystemName,
    start: Timestamp,
    end: Timestamp,
) -> sqlx::Result<Vec<Event>> {
    let rows: Vec<FindingRow> = sqlx::query_as(
        "SELECT id, opened_at, cleared_at, COALESCE((
             SELECT v.finding FROM health_finding_versions v
             WHERE v.finding_id = f.id AND v.replaced_at > $3
             ORDER BY v.replaced_at LIMIT 1), f.finding) AS finding
         FROM health_findings f
         WHERE system = $1 AND (cleared_at IS NULL OR cleared_at > $2) AND opened_at <= $3
         ORDER BY opened_at, id",
    )
    .bind(system.as_str())
    .bind(start.0)
    .bind(end.0)
    .fetch_all(db)
    .await?;

    rows.into_iter().map(FindingRow::into_event).collect()
}

/// Returns false if a finding of the same topic is open already.
pub async fn insert(
    db: &mut AnyConnection,
    system: &SystemName,
    finding: &Finding,
    now: Timestamp,
) -> sqlx::Result<bool> {
    let result = sqlx::query(
        "INSERT INTO health_findings (id, system, topic, finding, opened_at)
         VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
    )
    .bind(secret::id())
    .bind(system.as_str())
    .bind(topics::topic(finding))
    .bind(to_json(finding))
    .bind(now.0)
    .execute(db)
    .await?;

    Ok(result.rows_affected() > 0)
}

/// Gives a finding new values, and keeps the old ones for views of the past.
pub async fn update(
    db: &mut AnyConnection,
    id: &str,
    finding: &Finding,
    now: Timestamp,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO health_finding_versions (finding_id, replaced_at, finding)
         SELECT id, $1, finding FROM health_findings WHERE id = $2 ON CONFLICT DO NOTHING",
    )
    .bind(now.0)
    .bind(id)
    .execute(&mut *db)
    .await?;

    sqlx::query("UPDATE health_findings SET finding = $1 WHERE id = $2")
        .bind(to_json(finding))
        .bind(id)
        .execute(db)
        .await?;
    Ok(())
}

/// Returns false if the finding was cleared already.
pub async fn clear(db: &mut AnyConnection, id: &str, now: Timestamp) -> sqlx::Result<bool> {
    let result = sqlx::query(
        "UPDATE health_findings SET cleared_at = $1 WHERE id = $2 AND cleared_at IS NULL",
    )
    .bind(now.0)
    .bind(id)
    .execute(db)
    .await?;

    Ok(result.rows_affected() > 0)
}

/// Deletes a system's cleared findings, except for the latest 50,000.
pub async fn prune_cleared(db: &AnyPool, system: &SystemName, now: Timestamp) -> sqlx::Result<()> {
    sqlx::query(
        "DELETE FROM health_findings WHERE system = $1 AND cleared_at < $2 AND cleared_at <
         (SELECT cleared_at FROM health_findings WHERE system = $1 AND cleared_at IS NOT NULL
         ORDER BY cleared_at DESC LIMIT 1 OFFSET 50000)",
    )
    .bind(system.as_str())
    .bind(now.0)
    .execute(db)
    .await?;
    Ok(())
}

/// Deletes the old values that were replaced before a time, or are not among the latest `max_count`.
pub async fn prune_versions(db: &AnyPool, before: Timestamp, max_count: i64) -> sqlx::Result<()> {
    sqlx::query(
        "DELETE FROM health_finding_versions WHERE replaced_at < $1 OR replaced_at <
         (SELECT replaced_at FROM health_finding_versions
         ORDER BY replaced_at DESC LIMIT 1 OFFSET $2)",
    )
    .bind(before.0)
    .bind(max_count)
    .execute(db)
    .await?;
    Ok(())
}
