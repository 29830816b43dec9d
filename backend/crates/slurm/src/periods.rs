//! Reading a long period from accounting in parts that it accepts.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicI64, Ordering},
    time::{SystemTime, UNIX_EPOCH},
};

use hpc_portal_shared::{job::Job, timestamp::Timestamp};

use crate::Error;

/// A month, with room for a change of the clocks.
const MAX_SECONDS: i64 = 32 * 86_400;
const LEAST_SECONDS: i64 = 60;

/// How many seconds one query may span. slurmrestd does not tell `MaxQueryTimeRange`, so this is
/// learnt from refusals.
pub(crate) struct QueryWidth(AtomicI64);

impl Default for QueryWidth {
    fn default() -> Self {
        Self(AtomicI64::new(MAX_SECONDS))
    }
}

/// Calls `read` for each part, the newest first, and gives each run once.
pub(crate) async fn read_in_parts<Read: Future<Output = Result<Vec<Job>, Error>>>(
    learnt: &QueryWidth,
    since: Timestamp,
    until: Option<Timestamp>,
    read: impl Fn(Timestamp, Option<Timestamp>) -> Read,
) -> Result<Vec<Job>, Error> {
    let mut width = learnt.0.load(Ordering::Relaxed);
    let mut end = until;
    let mut runs: Vec<Job> = Vec::new();
    let mut known: HashSet<(u32, Option<Timestamp>)> = HashSet::new();
    let identity = |job: &Job| (job.slurm_job_id, job.submitted_at);

    loop {
        let last = end.unwrap_or_else(now);
        let start = since.max(last.plus(-width));
        let half = (last.0 - start.0) / 2;

        match read(start, end).await {
            Ok(mut part) => {
                // A run that crosses an edge is in both parts.
                part.retain(|job| !known.contains(&identity(job)));
                known.extend(part.iter().map(identity));
                runs.append(&mut part);
                if start == since {
                    return Ok(runs);
                }
                end = Some(start);
            }
            Err(Error::PeriodTooLong) if half >= LEAST_SECONDS => {
                width = half;
                learnt.0.fetch_min(half, Ordering::Relaxed);
            }
            // This says nothing of other periods or users, so it is not remembered.
            Err(Error::TooManyRecords) if half >= LEAST_SECONDS => width = half,
            Err(error) => return Err(error),
        }
    }
}

fn now() -> Timestamp {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp(i64::try_from(elapsed.as_secs()).unwrap_or(i64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Version;

    /// Reads 10,000 seconds from an accounting that answers `error_number` above `widest` of them.
    /// It has one run that lasts throughout, and one for each 100 seconds.
    async fn read(learnt: &QueryWidth, error_number: i64, widest: i64) -> Result<usize, Error> {
        let accounting = |start: Timestamp, end: Option<Timestamp>| async move {
            let end = end.unwrap();
            if end.0 - start.0 > widest {
                return Err(Error::from_slurm(Version(42), error_number, "", ""));
            }
            let short = (1..=100).filter(|id| (start.0..end.0).contains(&(id * 100 - 1)));
            let run = |id: i64| Job { slurm_job_id: id as u32, ..Job::default() };
            Ok(short.chain([0]).map(run).collect())
        };
        let runs = read_in_parts(learnt, Timestamp(0), Some(Timestamp(10_000)), accounting).await;
        runs.map(|runs| runs.len())
    }

    #[tokio::test]
    async fn a_refused_period_is_split_and_only_the_sites_limit_is_remembered() {
        let learnt = QueryWidth::default();
        assert_eq!(read(&learnt, 7006, 700).await, Ok(101));
        assert_eq!(learnt.0.load(Ordering::Relaxed), MAX_SECONDS);

        assert_eq!(read(&learnt, 7007, 700).await, Ok(101));
        assert_eq!(learnt.0.load(Ordering::Relaxed), 625);

        assert_eq!(read(&learnt, 7007, 10).await, Err(Error::PeriodTooLong));
    }
}
