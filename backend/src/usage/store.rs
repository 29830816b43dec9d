//! The SQL for the sums of past days, and for the samples of utilisation.

use std::collections::HashMap;

use hpc_portal_base::clock;
use hpc_portal_shared::{
    names::{ProjectName, SystemName, UserName},
    timestamp::Timestamp,
};
use sqlx::{AnyConnection, AnyPool};

use super::{query::Day, sums::DaySums};
use crate::database::{from_json, to_json};

/// Says whose sums are meant: those of a reader's own jobs, or of a project as that reader sees it.
pub(super) struct SumsKey<'a> {
    pub system: &'a SystemName,
    pub reader: &'a UserName,
    pub project: Option<&'a ProjectName>,
}

impl SumsKey<'_> {
    fn project_column(&self) -> &str {
        self.project.map_or("", ProjectName::as_str)
    }
}

/// Returns the sums of each of `days`, or `None` for a day that has none that are still valid.
pub(super) async fn day_sums(
    db: &AnyPool,
    key: &SumsKey<'_>,
    days: &[Day],
) -> sqlx::Result<Vec<Option<DaySums>>> {
    let Some((first, last)) = days.first().zip(days.last()) else { return Ok(Vec::new()) };

    let rows: Vec<(i64, i64, String)> = sqlx::query_as(
        "SELECT starts_at, ends_at, sums FROM usage_days
         WHERE system = $1 AND reader = $2 AND project = $3
         AND starts_at BETWEEN $4 AND $5 AND expires_at > $6",
    )
    .bind(key.system.as_str())
    .bind(key.reader.as_str())
    .bind(key.project_column())
    .bind(first.start.0)
    .bind(last.start.0)
    .bind(clock::now().0)
    .fetch_all(db)
    .await?;

    // A day is found by both of its ends, because the centre's time zone can change.
    let json_by_day: HashMap<(i64, i64), String> =
        rows.into_iter().map(|(start, end, json)| ((start, end), json)).collect();

    days.iter()
        .map(|day| json_by_day.get(&(day.start.0, day.end.0)))
        .map(|json| json.map(|json| from_json(json)).transpose())
        .collect()
}

pub(super) async fn save_day_sums(
    db: &mut AnyConnection,
    key: &SumsKey<'_>,
    day: &Day,
    sums: &DaySums,
    expires_at: Timestamp,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO usage_days (system, reader, project, starts_at, ends_at, sums, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)
         ON CONFLICT (system, reader, project, starts_at)
         DO UPDATE SET ends_at = $5, sums = $6, expires_at = $7",
    )
    .bind(key.system.as_str())
    .bind(key.reader.as_str())
    .bind(key.project_column())
    .bind(day.start.0)
    .bind(day.end.0)
    .bind(to_json(sums))
    .bind(expires_at.0)
    .execute(db)
    .await?;
    Ok(())
}

pub(super) async fn delete_expired_day_sums(db: &AnyPool, now: Timestamp) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM usage_days WHERE expires_at <= $1").bind(now.0).execute(db).await?;
    Ok(())
}

/// Has all days of a system summed anew, because its accounting has changed.
pub async fn delete_day_sums(db: &AnyPool, system: &SystemName) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM usage_days WHERE system = $1")
        .bind(system.as_str())
        .execute(db)
        .await?;
    Ok(())
}

/// One sample of a system's cores and GPUs, or the sum of all samples of an hour.
#[derive(sqlx_macros::FromRow)]
pub struct UtilisationRow {
    /// When the hour starts, in seconds since 1970.
    pub hour: i64,
    pub cores: i64,
    pub used_cores: i64,
    pub gpus: i64,
    pub used_gpus: i64,
}

/// Adds a sample to the sums of its hour.
pub(super) async fn add_utilisation(
    db: &AnyPool,
    system: &SystemName,
    sample: &UtilisationRow,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO utilisation (system, hour, cores, used_cores, gpus, used_gpus)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (system, hour) DO UPDATE SET
         cores = utilisation.cores + $3, used_cores = utilisation.used_cores + $4,
         gpus = utilisation.gpus + $5, used_gpus = utilisation.used_gpus + $6",
    )
    .bind(system.as_str())
    .bind(sample.hour)
    .bind(sample.cores)
    .bind(sample.used_cores)
    .bind(sample.gpus)
    .bind(sample.used_gpus)
    .execute(db)
    .await?;
    Ok(())
}

/// Stores the sums of those hours in which the system was not sampled.
pub async fn add_missing_utilisation(
    db: &AnyPool,
    system: &SystemName,
    hours: &[UtilisationRow],
) -> sqlx::Result<()> {
    let mut transaction = db.begin().await?;

    for sums in hours {
        sqlx::query(
            "INSERT INTO utilisation (system, hour, cores, used_cores, gpus, used_gpus)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        )
        .bind(system.as_str())
        .bind(sums.hour)
        .bind(sums.cores)
        .bind(sums.used_cores)
        .bind(sums.gpus)
        .bind(sums.used_gpus)
        .execute(&mut *transaction)
        .await?;
    }
    transaction.commit().await
}

pub(super) async fn utilisation_since(
    db: &AnyPool,
    system: &SystemName,
    start: Timestamp,
) -> sqlx::Result<Vec<UtilisationRow>> {
    sqlx::query_as(
        "SELECT hour, cores, used_cores, gpus, used_gpus FROM utilisation
         WHERE system = $1 AND hour >= $2",
    )
    .bind(system.as_str())
    .bind(start.0)
    .fetch_all(db)
    .await
}
