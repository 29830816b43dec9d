//! Counts of past days that go on in the background, so that no page waits for a long history.

use std::time::Duration;

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use hpc_portal_base::clock;
use hpc_portal_shared::{
    names::{ProjectName, SystemName, UserName},
    timestamp::Timestamp,
};
use hpc_portal_slurm as slurm;
use moka::{policy::EvictionPolicy, sync::Cache};

use super::past_days::{Pace, PastDays, Summed};
use crate::failure::Failure;

/// A count is remembered this long, so each reader's year is looked over at most once in this time.
const MEMORY: Duration = Duration::from_secs(3600);
const MAX_COUNTS: u64 = 10_000;
/// Each count keeps a call to slurmrestd open. A further one starts when its page next asks.
const MAX_COUNTS_PER_READER: usize = 4;

/// A page that is open asks again within this time. An older failure is not shown.
const MAX_FAILURE_AGE_SECONDS: u64 = 30;

type Count = Shared<BoxFuture<'static, Ending>>;

#[derive(Clone)]
struct Ending {
    at: Timestamp,
    /// Why Slurm did not give every day, if it did not.
    outcome: Result<Option<slurm::Error>, Failure>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    system: SystemName,
    reader: UserName,
    project: Option<ProjectName>,
    /// When the first day and the last day start.
    period: [Option<Timestamp>; 2],
    pace: Pace,
}

impl Key {
    fn new(wanted: &PastDays, pace: Pace) -> Self {
        Self {
            system: wanted.user.cluster.system.clone(),
            reader: wanted.user.name.clone(),
            project: wanted.project.clone(),
            period: [wanted.days.first(), wanted.days.last()].map(|day| Some(day?.start)),
            pace,
        }
    }

    /// Whether both count against the same limit.
    fn competes_with(&self, other: &Self) -> bool {
        self.system == other.system && self.reader == other.reader && self.pace == other.pace
    }
}

pub struct Counts(Cache<Key, Count>);

impl Default for Counts {
    fn default() -> Self {
        let counts = Cache::builder()
            .time_to_live(MEMORY)
            .max_capacity(MAX_COUNTS)
            .eviction_policy(EvictionPolicy::lru())
            .build();
        Self(counts)
    }
}

impl Counts {
    /// Gives the days that are summed within `wait`. The count goes on after that.
    pub(super) async fn within(
        &self,
        wait: Duration,
        wanted: &PastDays,
    ) -> Result<Summed, Failure> {
        let days = wanted.stored().await?;
        if days.iter().all(Option::is_some) {
            return Ok(Summed { days, error: None });
        }

        let key = Key::new(wanted, Pace::Full);
        let mut error = None;

        let is_old =
            |ending: &Ending| clock::now().seconds_since(ending.at) > MAX_FAILURE_AGE_SECONDS;
        if self.0.get(&key).is_some_and(|count| count.peek().is_some_and(is_old)) {
            self.0.invalidate(&key);
        }

        if let Some(count) = self.join_or_start(&key, wanted)
            && let Ok(ending) = tokio::time::timeout(wait, count).await
        {
            // A failure is shown once, and the next view tries again.
            self.0.invalidate(&key);
            error = ending.outcome?;
        }
        Ok(Summed { days: wanted.stored().await?, error })
    }

    /// Sums days that no one has asked for yet.
    pub(super) fn start_ahead(&self, wanted: &PastDays) {
        self.join_or_start(&Key::new(wanted, Pace::Leisurely), wanted);
    }

    fn join_or_start(&self, key: &Key, wanted: &PastDays) -> Option<Count> {
        if let Some(count) = self.0.get(key) {
            return Some(count);
        }

        let under_way = self.0.iter().filter(|(_, count)| count.peek().is_none());
        let competitors = under_way.filter(|(other, _)| key.competes_with(other)).count();
        let may_start = competitors < MAX_COUNTS_PER_READER;

        may_start.then(|| self.0.get_with_by_ref(key, || start(wanted.clone(), key.pace)))
    }
}

fn start(wanted: PastDays, pace: Pace) -> Count {
    let sum = async move {
        let outcome = wanted.sum(pace).await.map(|summed| summed.error).map_err(Failure::from);
        Ending { at: clock::now(), outcome }
    };
    let count = sum.boxed().shared();

    tokio::spawn(count.clone());
    count
}
