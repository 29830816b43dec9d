//! Snapshots of the past few days, and the bounds on what is kept.

use hpc_portal_base::clock::{self, DAY};
use hpc_portal_shared::names::SystemName;

use super::{
    monitor::SystemHealth,
    store::{self, snapshots::Snapshot},
};
use crate::app::App;

const MAX_FINDING_VERSIONS: i64 = 200_000;

/// Takes a snapshot of a system, and deletes those of its records that are no longer kept.
pub(super) async fn record(
    app: &App,
    system: &SystemName,
    health: &SystemHealth,
) -> sqlx::Result<()> {
    let db = &app.db;
    let now = clock::now();

    let snapshot = Snapshot { taken_at: now, readings: health.readings(&app.config) };
    store::snapshots::save(db, system, &snapshot).await?;

    let history_seconds = i64::from(app.config.health.history_days.get()) * DAY;
    store::snapshots::thin_out(db, system, now).await?;
    store::snapshots::delete_before(db, system, now.plus(-history_seconds)).await?;
    store::reports::delete_forgotten(db, system, now.plus(-DAY)).await?;
    store::findings::prune_cleared(db, system, now).await
}

/// A finding's old values are kept as long as cleared findings are, unless there are too many.
pub(super) async fn prune_versions(app: &App) -> sqlx::Result<()> {
    let retention_seconds = i64::from(app.config.retention.finding_days.get()) * DAY;
    let oldest_kept = clock::now().plus(-retention_seconds);

    store::findings::prune_versions(&app.db, oldest_kept, MAX_FINDING_VERSIONS).await
}
