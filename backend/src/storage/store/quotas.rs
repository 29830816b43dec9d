//! The latest figures of each quota, and its usage day by day.

use std::fmt;

use hpc_portal_api_types::storage::QuotaDay;
use hpc_portal_base::clock::DAY;
use hpc_portal_formats::quota::Quota;
use hpc_portal_shared::{
    names::{ProjectName, SystemName, UserName},
    timestamp::Timestamp,
};
use sqlx::AnyConnection;

use crate::database::{Parameter, SharedReads, from_json, to_json};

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

impl From<&Owner> for Parameter {
    fn from(owner: &Owner) -> Self {
        Self::Text(owner.to_string())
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
pub async fn any_for_a_project(reads: &SharedReads, system: &SystemName) -> sqlx::Result<bool> {
    // `project:` sorts before `user` in any collation. Unlike LIKE, that can use the index.
    let statement = "WITH wanted (reader, of_system) AS ($READS)
         SELECT reader FROM wanted
         WHERE EXISTS (SELECT 1 FROM quotas WHERE system = of_system AND owner < 'user')";

    let rows: Vec<(i64,)> = reads.fetch_all(statement, vec![system.as_str().into()]).await?;
    Ok(!rows.is_empty())
}

/// An owner's quotas that were measured after `cutoff`, in the order of their places.
pub async fn measured_after(
    reads: &SharedReads,
    system: &SystemName,
    owner: &Owner,
    cutoff: Timestamp,
) -> sqlx::Result<Vec<Measurement>> {
    let statement = "WITH wanted (reader, of_system, of_owner, cutoff) AS ($READS)
         SELECT place, measured_at, quota, reader FROM wanted CROSS JOIN quotas
         WHERE system = of_system AND owner = of_owner AND measured_at > cutoff ORDER BY place";
    let parameters = vec![system.as_str().into(), owner.into(), cutoff.into()];

    let rows: Vec<(String, i64, String)> = reads.fetch_all(statement, parameters).await?;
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
    reads: &SharedReads,
    system: &SystemName,
    key: &QuotaKey,
) -> sqlx::Result<Vec<QuotaDay>> {
    let statement = "WITH wanted (reader, of_system, of_owner, of_place) AS ($READS)
         SELECT day, bytes, files, reader FROM wanted CROSS JOIN quota_history
         WHERE system = of_system AND owner = of_owner AND place = of_place ORDER BY day";
    let parameters = vec![system.as_str().into(), (&key.owner).into(), key.place.as_str().into()];

    let rows: Vec<(i64, i64, i64)> = reads.fetch_all(statement, parameters).await?;
    let days = rows.into_iter().map(|(day, bytes, files)| QuotaDay {
        day: Timestamp(day * DAY),
        bytes: bytes as u64,
        files: files as u64,
    });
    Ok(days.collect())
}
