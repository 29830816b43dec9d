//! The latest figures of each quota, and its usage day by day.

use std::fmt;

use hpc_portal_api_types::storage::QuotaDay;
use hpc_portal_base::clock::DAY;
use hpc_portal_formats::quota::Quota;
use hpc_portal_shared::{
    names::{ProjectName, SystemName, UserName},
    timestamp::Timestamp,
};
use sqlx::{AnyConnection, AnyPool};

use crate::database::{from_json, to_json};

/// Whose quota it is. It is displayed as it is stored: `user:NAME` or `project:NAME`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Project(ProjectName),
    User(UserName),
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project(name) => write!(formatter, "project:{name}"),
            Self::User(name) => write!(formatter, "user:{name}"),
        }
    }
}

/// What tells one quota from the others on its system.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct QuotaKey {
    pub owner: Owner,
    /// Where the quota applies, such as `/scratch`.
    pub place: String,
}

/// A quota's latest figures.
pub struct Measurement {
    pub key: QuotaKey,
    pub measured_at: Timestamp,
    pub quota: Quota,
}

/// Saves a quota's figures, unless newer ones are stored.
pub async fn save(
    db: &mut AnyConnection,
    system: &SystemName,
    key: &QuotaKey,
    measured_at: Timestamp,
    quota: &Quota,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO quotas (system, owner, place, measured_at, quota) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (system, owner, place)
         DO UPDATE SET measured_at = $4, quota = $5 WHERE quotas.measured_at <= $4",
    )
    .bind(system.as_str())
    .bind(key.owner.to_string())
    .bind(&key.place)
    .bind(measured_at.0)
    .bind(to_json(quota))
    .execute(db)
    .await?;

    Ok(())
}

/// Saves a quota's usage, in place of any other of the same day in UTC.
pub async fn save_day(
    db: &mut AnyConnection,
    system: &SystemName,
    key: &QuotaKey,
    usage: &QuotaDay,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO quota_history (system, owner, place, day, bytes, files)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (system, owner, place, day) DO UPDATE SET bytes = $5, files = $6",
    )
    .bind(system.as_str())
    .bind(key.owner.to_string())
    .bind(&key.place)
    .bind(usage.day.0 / DAY)
    .bind(usage.bytes as i64)
    .bind(usage.files as i64)
    .execute(db)
    .await?;

    Ok(())
}

/// Whether any project has a quota on the system.
pub async fn any_for_a_project(db: &AnyPool, system: &SystemName) -> sqlx::Result<bool> {
    let row = sqlx::query(
        "SELECT owner FROM quotas WHERE system = $1 AND owner LIKE 'project:%' LIMIT 1",
    )
    .bind(system.as_str())
    .fetch_optional(db)
    .await?;

    Ok(row.is_some())
}

/// An owner's quotas that were measured after `cutoff`, in the order of their places.
pub async fn measured_after(
    db: &AnyPool,
    system: &SystemName,
    owner: &Owner,
    cutoff: Timestamp,
) -> sqlx::Result<Vec<Measurement>> {
    let rows: Vec<(String, i64, String)> = sqlx::query_as(
        "SELECT place, measured_at, quota FROM quotas
         WHERE system = $1 AND owner = $2 AND measured_at > $3 ORDER BY place",
    )
    .bind(system.as_str())
    .bind(owner.to_string())
    .bind(cutoff.0)
    .fetch_all(db)
    .await?;

    let measurements = rows.into_iter().map(|(place, measured_at, quota)| {
        Ok(Measurement {
            key: QuotaKey { owner: owner.clone(), place },
            measured_at: Timestamp(measured_at),
            quota: from_json(&quota)?,
        })
    });
    measurements.collect()
}

/// A quota's usage on each day, oldest first.
pub async fn history(
    db: &AnyPool,
    system: &SystemName,
    key: &QuotaKey,
) -> sqlx::Result<Vec<QuotaDay>> {
    let rows: Vec<(i64, i64, i64)> = sqlx::query_as(
        "SELECT day, bytes, files FROM quota_history
         WHERE system = $1 AND owner = $2 AND place = $3 ORDER BY day",
    )
    .bind(system.as_str())
    .bind(key.owner.to_string())
    .bind(&key.place)
    .fetch_all(db)
    .await?;

    let days = rows.into_iter().map(|(day, bytes, files)| QuotaDay {
        day: Timestamp(day * DAY),
        bytes: bytes as u64,
        files: files as u64,
    });
    Ok(days.collect())
}
