//! The sums of days that are over, kept so that a year costs Slurm no more than a day.
//! Each reader has their own, because only Slurm knows what it would show to whom.

use hpc_portal_base::clock::{self, DAY};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{names::ProjectName, submission::Tariff};
use hpc_portal_slurm as slurm;
use sqlx::AnyPool;

use super::{
    query::Day,
    store::{self, SumsKey},
    sums::{self, DaySums},
};

pub(super) const MAX_DAYS_PER_READ: usize = 31;

/// How many runs one read from accounting should hold. slurmrestd lists them in about five seconds.
pub(super) const MAX_RUNS_PER_READ: usize = 5000;

/// The first read is short, because it is not yet known how many runs a day has.
const DAYS_IN_FIRST_READ: usize = 3;

/// Returns the sums of each of `days`. After an error from Slurm, which is returned with them,
/// the days that could not be read are empty.
pub(super) async fn read(
    db: &AnyPool,
    user: &ClusterUser,
    project: Option<&ProjectName>,
    tariff: Option<&Tariff>,
    days: &[Day],
) -> sqlx::Result<(Vec<DaySums>, Option<slurm::Error>)> {
    let key = SumsKey { system: &user.cluster.system, reader: &user.name, project };
    let mut known = store::day_sums(db, &key, days).await?;
    for sums in &mut known {
        sums.take_if(|sums| !sums.can_be_priced_by(tariff));
    }

    let mut error = None;
    let mut days_per_read = DAYS_IN_FIRST_READ;

    // Each read is stored, so a slow year is not begun anew each time.
    while let Some(last) = known.iter().rposition(Option::is_none) {
        let candidates = known[..=last].iter().rev().take(days_per_read);
        let missing_days = candidates.take_while(|sums| sums.is_none()).count();
        let first = last + 1 - missing_days;

        let jobs = match user.runs_once(days[first].start, days[last].end, project).await {
            Ok(jobs) => jobs,
            Err(cause) => {
                error = Some(cause);
                break;
            }
        };

        let fresh = sums::by_day(&jobs, &days[first..=last], &user.name, tariff, clock::now());
        save(db, &key, &days[first..=last], &fresh).await?;
        known.splice(first..=last, fresh.into_iter().map(Some));

        let days_that_fit = missing_days * MAX_RUNS_PER_READ / jobs.len().max(1);
        days_per_read = days_that_fit.clamp(1, MAX_DAYS_PER_READ);
    }

    let sums_by_day = known.into_iter().map(Option::unwrap_or_default).collect();
    Ok((sums_by_day, error))
}

async fn save(
    db: &AnyPool,
    key: &SumsKey<'_>,
    days: &[Day],
    sums_by_day: &[DaySums],
) -> sqlx::Result<()> {
    let now = clock::now();

    let mut transaction = db.begin().await?;
    for (day, sums) in days.iter().zip(sums_by_day) {
        // Accounting is still corrected now and then, and less often the older the day is.
        let lifetime = if sums.has_unfinished { DAY } else { now.0 - day.end.0 };
        store::save_day_sums(&mut transaction, key, day, sums, now.plus(lifetime)).await?;
    }
    transaction.commit().await?;

    store::delete_expired_day_sums(db, now).await
}
