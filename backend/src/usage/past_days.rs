//! The sums of days that are over, kept so that a year costs Slurm no more than a day.
//! Each reader has their own, because only Slurm knows what it would show to whom.

use std::collections::HashMap;

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_slurm as slurm;
use sqlx::AnyPool;

use super::{DAYS_IN_A_READ, Day, RUNS_IN_A_READ, sums, sums::DaySums};
use crate::database::{from_json, to_json};

/// Until it is known how many runs a day has.
const DAYS_IN_FIRST_READ: usize = 3;

/// One for each of `days`. After an error, those that could not be read are empty.
pub(super) async fn read(
    db: &AnyPool,
    user: &ClusterUser,
    project: Option<&str>,
    days: &[Day],
) -> sqlx::Result<(Vec<DaySums>, Option<slurm::Error>)> {
    let mut known = stored(db, user, project, days).await?;
    let mut error = None;
    let mut span = DAYS_IN_FIRST_READ;

    // Each read is stored, so a slow year is not begun anew each time.
    while let Some(last) = known.iter().rposition(Option::is_none) {
        let missing =
            known[..=last].iter().rev().take(span).take_while(|day| day.is_none()).count();
        let first = last + 1 - missing;
        let jobs = match user.runs_once(days[first].start, days[last].end, project).await {
            Ok(jobs) => jobs,
            Err(cause) => {
                error = Some(cause);
                break;
            }
        };

        let fresh = sums::by_day(&jobs, &days[first..=last], &user.name, clock::now());
        store(db, user, project, &days[first..=last], &fresh).await?;
        known.splice(first..=last, fresh.into_iter().map(Some));
        span = (missing * RUNS_IN_A_READ / jobs.len().max(1)).clamp(1, DAYS_IN_A_READ);
    }
    Ok((known.into_iter().map(Option::unwrap_or_default).collect(), error))
}

async fn stored(
    db: &AnyPool,
    user: &ClusterUser,
    project: Option<&str>,
    days: &[Day],
) -> sqlx::Result<Vec<Option<DaySums>>> {
    let Some((first, last)) = days.first().zip(days.last()) else { return Ok(Vec::new()) };
    let query = sqlx::query_as(
        "SELECT starts_at, ends_at, sums FROM usage_days
         WHERE system = $1 AND reader = $2 AND project = $3 AND starts_at BETWEEN $4 AND $5 AND expires_at > $6",
    );
    let query = query
        .bind(user.cluster.system.as_str())
        .bind(user.name.as_str())
        .bind(project.unwrap_or_default());
    let rows: Vec<(i64, i64, String)> =
        query.bind(first.start.0).bind(last.start.0).bind(clock::now().0).fetch_all(db).await?;
    // By both ends, because the centre's time zone can change.
    let rows: HashMap<(i64, i64), String> =
        rows.into_iter().map(|(start, end, sums)| ((start, end), sums)).collect();
    days.iter()
        .map(|day| rows.get(&(day.start.0, day.end.0)).map(|it| from_json(it)).transpose())
        .collect()
}

async fn store(
    db: &AnyPool,
    user: &ClusterUser,
    project: Option<&str>,
    days: &[Day],
    sums: &[DaySums],
) -> sqlx::Result<()> {
    let now = clock::now().0;
    let mut transaction = db.begin().await?;
    for (day, sums) in days.iter().zip(sums) {
        // Accounting is still corrected now and then, and less often the older the day is.
        let lifetime = if sums.has_unfinished { DAY } else { now - day.end.0 };
        let query = sqlx::query(
            "INSERT INTO usage_days (system, reader, project, starts_at, ends_at, sums, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (system, reader, project, starts_at) DO UPDATE SET ends_at = $5, sums = $6, expires_at = $7",
        );
        let query = query
            .bind(user.cluster.system.as_str())
            .bind(user.name.as_str())
            .bind(project.unwrap_or_default());
        let query =
            query.bind(day.start.0).bind(day.end.0).bind(to_json(sums)).bind(now + lifetime);
        query.execute(&mut *transaction).await?;
    }
    transaction.commit().await?;
    sqlx::query("DELETE FROM usage_days WHERE expires_at <= $1")
        .bind(now)
        .execute(db)
        .await
        .map(drop)
}
