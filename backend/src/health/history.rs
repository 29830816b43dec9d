//! Snapshots of the past few days, and the bounds on what is kept.

use hpc_portal_shared::timestamp::Timestamp;
use sqlx::AnyPool;

use super::{
    board::{self, Readings},
    monitor::Watched,
};
use crate::{
    app::App,
    clock::{self, DAY},
    database::{from_json, to_json},
};

const SLOT_SECONDS: i64 = 15 * 60;

pub(super) async fn record(app: &App, system: &str, watched: &Watched) -> sqlx::Result<()> {
    let now = clock::now().0;
    let query = sqlx::query(
        "INSERT INTO health_snapshots (system, slot, taken_at, readings) VALUES ($1, $2, $3, $4)
         ON CONFLICT (system, slot) DO UPDATE SET taken_at = $3, readings = $4",
    );
    query
        .bind(system)
        .bind(now / SLOT_SECONDS)
        .bind(now)
        .bind(to_json(&board::readings(watched, &app.config)))
        .execute(&app.db)
        .await?;
    for (statement, age) in [
        ("DELETE FROM health_snapshots WHERE system = $1 AND taken_at < $2", i64::from(app.config.health.history_days.get()) * DAY),
        ("DELETE FROM health_reports WHERE system = $1 AND source = 'forgotten' AND reported_at < $2", DAY),
        (
            "DELETE FROM health_findings WHERE system = $1 AND cleared_at < $2 AND cleared_at <
             (SELECT cleared_at FROM health_findings WHERE system = $1 AND cleared_at IS NOT NULL ORDER BY cleared_at DESC LIMIT 1 OFFSET 50000)",
            0,
        ),
    ] {
        sqlx::query(statement).bind(system).bind(now - age).execute(&app.db).await?;
    }
    Ok(())
}

pub(super) async fn nearest(
    db: &AnyPool,
    system: &str,
    time: Timestamp,
) -> sqlx::Result<Option<(Timestamp, Readings)>> {
    let query = sqlx::query_as(
        "SELECT taken_at, readings FROM health_snapshots WHERE system = $1 AND ABS(taken_at - $2) <= $3 ORDER BY ABS(taken_at - $2) LIMIT 1",
    );
    let found: Option<(i64, String)> =
        query.bind(system).bind(time.0).bind(SLOT_SECONDS).fetch_optional(db).await?;
    found.map(|(taken_at, readings)| Ok((Timestamp(taken_at), from_json(&readings)?))).transpose()
}

/// The moments before and after `time` that have a snapshot, or at which a finding opened or cleared.
pub(super) async fn steps(
    db: &AnyPool,
    system: &str,
    time: Timestamp,
) -> sqlx::Result<[Option<Timestamp>; 2]> {
    let query = sqlx::query_as(
        "SELECT MAX(CASE WHEN moment < $2 THEN moment END), MIN(CASE WHEN moment > $2 THEN moment END) FROM (
         SELECT taken_at AS moment FROM health_snapshots WHERE system = $1
         UNION ALL SELECT opened_at FROM health_findings WHERE system = $1
         UNION ALL SELECT cleared_at FROM health_findings WHERE system = $1) moments",
    );
    let (earlier, later): (Option<i64>, Option<i64>) =
        query.bind(system).bind(time.0).fetch_one(db).await?;
    Ok([earlier, later].map(|it| it.map(Timestamp)))
}
