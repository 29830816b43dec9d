//! Snapshots of the past few days, and the bounds on what is kept.

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_shared::timestamp::Timestamp;
use sqlx::AnyPool;

use super::{board, board::Readings, monitor::Watched};
use crate::{
    app::App,
    database::{from_json, to_json},
};

/// A snapshot is taken each minute. In time, only the last of each slot is left.
const SLOT_SECONDS: i64 = 15 * 60;
/// The longest gap between two snapshots while the portal runs.
const LONGEST_GAP: i64 = SLOT_SECONDS + 120;
const MAX_VERSIONS: i64 = 200_000;

pub(super) async fn record(app: &App, system: &str, watched: &Watched) -> sqlx::Result<()> {
    let now = clock::now().0;
    let query = sqlx::query(
        "INSERT INTO health_snapshots (system, slot, taken_at, readings) VALUES ($1, $2, $2, $3)
         ON CONFLICT (system, slot) DO UPDATE SET readings = $3",
    );
    query
        .bind(system)
        .bind(now)
        .bind(to_json(&board::readings(watched, &app.config)))
        .execute(&app.db)
        .await?;

    let thin = sqlx::query(
        "DELETE FROM health_snapshots WHERE system = $1 AND taken_at < $2 AND taken_at NOT IN
         (SELECT MAX(taken_at) FROM health_snapshots WHERE system = $1 GROUP BY taken_at / $3)",
    );
    thin.bind(system).bind(now - SLOT_SECONDS).bind(SLOT_SECONDS).execute(&app.db).await?;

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

/// A finding's old values are kept as long as cleared findings are, unless there are too many.
pub(super) async fn prune_versions(app: &App) -> sqlx::Result<()> {
    let kept = i64::from(app.config.retention.finding_days.get()) * DAY;
    let query = sqlx::query(
        "DELETE FROM health_finding_versions WHERE replaced_at < $1 OR replaced_at <
         (SELECT replaced_at FROM health_finding_versions ORDER BY replaced_at DESC LIMIT 1 OFFSET $2)",
    );
    query.bind(clock::now().0 - kept).bind(MAX_VERSIONS).execute(&app.db).await.map(drop)
}

/// Never a later one, which would tell of what had not yet happened.
pub(super) async fn last_snapshot(
    db: &AnyPool,
    system: &str,
    time: Timestamp,
) -> sqlx::Result<Option<(Timestamp, Readings)>> {
    let query = sqlx::query_as(
        "SELECT taken_at, readings FROM health_snapshots WHERE system = $1 AND taken_at BETWEEN $2 AND $3 ORDER BY taken_at DESC LIMIT 1",
    );
    let found: Option<(i64, String)> =
        query.bind(system).bind(time.0 - LONGEST_GAP).bind(time.0).fetch_optional(db).await?;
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
         SELECT MAX(taken_at) AS moment FROM health_snapshots WHERE system = $1 GROUP BY taken_at / $3
         UNION ALL SELECT opened_at FROM health_findings WHERE system = $1
         UNION ALL SELECT cleared_at FROM health_findings WHERE system = $1) moments",
    );
    let (earlier, later): (Option<i64>, Option<i64>) =
        query.bind(system).bind(time.0).bind(SLOT_SECONDS).fetch_one(db).await?;
    Ok([earlier, later].map(|it| it.map(Timestamp)))
}
