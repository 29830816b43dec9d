//! The sums of days that are over, kept so that a year costs Slurm no more than a day.
//! Each reader has their own, because only Slurm knows what it would show to whom.

use std::time::{Duration, Instant};

use hpc_portal_base::clock::{self, DAY};
use hpc_portal_cluster::{ClusterUser, REST_PER_WORK};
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

/// A count that no one waits for rests at least this long after each read.
const MIN_REST: Duration = Duration::from_secs(1);

/// Whose days are summed, and which.
#[derive(Clone)]
pub(super) struct PastDays {
    pub db: AnyPool,
    pub user: ClusterUser,
    pub project: Option<ProjectName>,
    pub tariff: Option<Tariff>,
    pub days: Vec<Day>,
}

/// The sums of some days.
pub(super) struct Summed {
    /// `None` stands for a day that is not summed.
    pub days: Vec<Option<DaySums>>,
    /// Why some days could not be read.
    pub error: Option<slurm::Error>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pace {
    Full,
    Leisurely,
}

impl PastDays {
    fn key(&self) -> SumsKey<'_> {
        let user = &self.user;
        SumsKey { system: &user.cluster.system, reader: &user.name, project: self.project.as_ref() }
    }

    /// The sums that are kept. Slurm is not asked.
    pub async fn stored(&self) -> sqlx::Result<Vec<Option<DaySums>>> {
        let mut known = store::day_sums(&self.db, &self.key(), &self.days).await?;

        for sums in &mut known {
            sums.take_if(|sums| !sums.can_be_priced_by(self.tariff.as_ref()));
        }
        Ok(known)
    }

    /// Sums the days that are missing, the latest first, until Slurm fails.
    pub async fn sum(&self, pace: Pace) -> sqlx::Result<Summed> {
        let mut known = self.stored().await?;
        let mut days_per_read = DAYS_IN_FIRST_READ;

        // Each read is stored, so a slow year is not begun anew each time.
        while let Some(last) = known.iter().rposition(Option::is_none) {
            let candidates = known[..=last].iter().rev().take(days_per_read);
            let missing_days = candidates.take_while(|sums| sums.is_none()).count();
            let first = last + 1 - missing_days;
            let days = &self.days[first..=last];

            let began = Instant::now();
            let since = self.days[first].start;
            let until = self.days[last].end;
            let jobs = match self.user.runs_once(since, until, self.project.as_ref()).await {
                Ok(jobs) => jobs,
                Err(error) => return Ok(Summed { days: known, error: Some(error) }),
            };

            let fresh =
                sums::by_day(&jobs, days, &self.user.name, self.tariff.as_ref(), clock::now());
            save(&self.db, &self.key(), days, &fresh).await?;
            known.splice(first..=last, fresh.into_iter().map(Some));

            let days_that_fit = missing_days * MAX_RUNS_PER_READ / jobs.len().max(1);
            days_per_read = days_that_fit.clamp(1, MAX_DAYS_PER_READ);

            if pace == Pace::Leisurely {
                tokio::time::sleep(MIN_REST.max(began.elapsed() * REST_PER_WORK)).await;
            }
            self.adopt_stored(&mut known).await?;
        }

        Ok(Summed { days: known, error: None })
    }

    /// Another count may have summed some of the missing days meanwhile.
    async fn adopt_stored(&self, known: &mut [Option<DaySums>]) -> sqlx::Result<()> {
        for (sums, stored) in known.iter_mut().zip(self.stored().await?) {
            *sums = sums.take().or(stored);
        }
        Ok(())
    }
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
