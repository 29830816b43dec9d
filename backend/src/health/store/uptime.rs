//! The table that counts, by day, how often each part of a system was found in each state.

use hpc_portal_api_types::health::ServiceState;
use hpc_portal_shared::names::SystemName;
use sqlx::AnyPool;

/// How many samples found a part in each state.
#[derive(Clone, Copy, Default)]
pub struct SampleCounts {
    pub up: i64,
    pub degraded: i64,
    pub down: i64,
}

/// The samples of one part of a system on one day.
pub struct DaySamples {
    pub system: SystemName,
    pub part: String,
    pub day: String,
    pub counts: SampleCounts,
}

#[derive(sqlx_macros::FromRow)]
struct UptimeRow {
    system: String,
    part: String,
    day: String,
    up: i64,
    degraded: i64,
    down: i64,
}

impl From<UptimeRow> for DaySamples {
    fn from(row: UptimeRow) -> Self {
        let UptimeRow { system, part, day, up, degraded, down } = row;
        Self { system: system.into(), part, day, counts: SampleCounts { up, degraded, down } }
    }
}

pub async fn add_sample(
    db: &AnyPool,
    system: &SystemName,
    part: &str,
    day: &str,
    state: ServiceState,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO uptime (system, part, day, up, degraded, down) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (system, part, day) DO UPDATE SET
         up = uptime.up + $4, degraded = uptime.degraded + $5, down = uptime.down + $6",
    )
    .bind(system.as_str())
    .bind(part)
    .bind(day)
    .bind(i64::from(state == ServiceState::Up))
    .bind(i64::from(state == ServiceState::Degraded))
    .bind(i64::from(state == ServiceState::Down))
    .execute(db)
    .await?;
    Ok(())
}

/// Stores the counts of those days on which a part was not sampled.
pub async fn add_missing_days(db: &AnyPool, days: &[DaySamples]) -> sqlx::Result<()> {
    let mut transaction = db.begin().await?;

    for DaySamples { system, part, day, counts } in days {
        sqlx::query(
            "INSERT INTO uptime (system, part, day, up, degraded, down)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        )
        .bind(system.as_str())
        .bind(part)
        .bind(day)
        .bind(counts.up)
        .bind(counts.degraded)
        .bind(counts.down)
        .execute(&mut *transaction)
        .await?;
    }
    transaction.commit().await
}

pub async fn since(db: &AnyPool, first_day: &str) -> sqlx::Result<Vec<DaySamples>> {
    let rows: Vec<UptimeRow> =
        sqlx::query_as("SELECT system, part, day, up, degraded, down FROM uptime WHERE day >= $1")
            .bind(first_day)
            .fetch_all(db)
            .await?;

    Ok(rows.into_iter().map(DaySamples::from).collect())
}

pub async fn delete_before(db: &AnyPool, day: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM uptime WHERE day < $1").bind(day).execute(db).await?;
    Ok(())
}
