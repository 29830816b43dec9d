//! The table of the nodes' past readings.

use std::collections::BTreeMap;

use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use sqlx::AnyPool;

use crate::database::{from_json, to_json};

/// A snapshot is taken each minute. In time, only the last of each slot is left.
const SLOT_SECONDS: i64 = 15 * 60;

/// The longest gap between two snapshots while the portal runs.
const MAX_GAP_SECONDS: i64 = SLOT_SECONDS + 120;

/// The load and the temperature of the hottest GPU, for each node whose report is current.
pub type Readings = BTreeMap<String, (Option<f64>, Option<f64>)>;

pub struct Snapshot {
    pub taken_at: Timestamp,
    pub readings: Readings,
}

/// The moments that a view of the past can step to.
pub struct Steps {
    pub earlier: Option<Timestamp>,
    pub later: Option<Timestamp>,
}

pub async fn save(db: &AnyPool, system: &SystemName, snapshot: &Snapshot) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO health_snapshots (system, slot, taken_at, readings) VALUES ($1, $2, $2, $3)
         ON CONFLICT (system, slot) DO UPDATE SET readings = $3",
    )
    .bind(system.as_str())
    .bind(snapshot.taken_at.0)
    .bind(to_json(&snapshot.readings))
    .execute(db)
    .await?;
    Ok(())
}

/// The snapshot that shows `time`. It is never a later one, which would tell of what had not yet
/// happened.
pub async fn at(
    db: &AnyPool,
    system: &SystemName,
    time: Timestamp,
) -> sqlx::Result<Option<Snapshot>> {
    let row: Option<(i64, String)> = sqlx::query_as(
        "SELECT taken_at, readings FROM health_snapshots
         WHERE system = $1 AND taken_at BETWEEN $2 AND $3 ORDER BY taken_at DESC LIMIT 1",
    )
    .bind(system.as_str())
    .bind(time.0 - MAX_GAP_SECONDS)
    .bind(time.0)
    .fetch_optional(db)
    .await?;

    let Some((taken_at, json)) = row else { return Ok(None) };
    Ok(Some(Snapshot { taken_at: Timestamp(taken_at), readings: from_json(&json)? }))
}

/// The moments next to `time` that have a snapshot, or at which a finding opened or cleared.
pub async fn steps(db: &AnyPool, system: &SystemName, time: Timestamp) -> sqlx::Result<Steps> {
    let (earlier, later): (Option<i64>, Option<i64>) = sqlx::query_as(
        "SELECT MAX(CASE WHEN moment < $2 THEN moment END),
         MIN(CASE WHEN moment > $2 THEN moment END) FROM (
             SELECT MAX(taken_at) AS moment FROM health_snapshots
             WHERE system = $1 GROUP BY taken_at / $3
             UNION ALL SELECT opened_at FROM health_findings WHERE system = $1
             UNION ALL SELECT cleared_at FROM health_findings WHERE system = $1) moments",
    )
    .bind(system.as_str())
    .bind(time.0)
    .bind(SLOT_SECONDS)
    .fetch_one(db)
    .await?;

    Ok(Steps { earlier: earlier.map(Timestamp), later: later.map(Timestamp) })
}

/// Leaves one snapshot for each slot, of those that are more than a slot old.
pub async fn thin_out(db: &AnyPool, system: &SystemName, now: Timestamp) -> sqlx::Result<()> {
    sqlx::query(
        "DELETE FROM health_snapshots WHERE system = $1 AND taken_at < $2 AND taken_at NOT IN
         (SELECT MAX(taken_at) FROM health_snapshots WHERE system = $1 GROUP BY taken_at / $3)",
    )
    .bind(system.as_str())
    .bind(now.0 - SLOT_SECONDS)
    .bind(SLOT_SECONDS)
    .execute(db)
    .await?;
    Ok(())
}

pub async fn delete_before(db: &AnyPool, system: &SystemName, time: Timestamp) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM health_snapshots WHERE system = $1 AND taken_at < $2")
        .bind(system.as_str())
        .bind(time.0)
        .execute(db)
        .await?;
    Ok(())
}
