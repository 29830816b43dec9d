//! Reading a long period from accounting in parts that it accepts.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicI64, Ordering},
    time::{SystemTime, UNIX_EPOCH},
};

use hpc_portal_shared::{job::Job, timestamp::Timestamp};

use crate::Error;

/// The widest query is a month, with room for a change of the clocks.
const MAX_QUERY_SECONDS: i64 = 32 * 86_400;
const MIN_QUERY_SECONDS: i64 = 60;

/// How many seconds one query may span. slurmrestd does not tell `MaxQueryTimeRange`, so this is
/// learnt from refusals.
pub(crate) struct QueryWidth(AtomicI64);

impl Default for QueryWidth {
    fn default() -> Self {
        Self(AtomicI64::new(MAX_QUERY_SECONDS))
    }
}

/// Calls `read` for each part, the newest first, and gives each run once.
pub(crate) async fn read_in_parts<Read: Future<Output = Result<Vec<Job>, Error>>>(
    learnt_width: &QueryWidth,
    since: Timestamp,
    until: Option<Timestamp>,
    read: impl Fn(Timestamp, Option<Timestamp>) -> Read,
) -> Result<Vec<Job>, Error> {
    let mut width = learnt_width.0.load(Ordering::Relaxed);
    let mut end = until;
    let mut runs: Vec<Job> = Vec::new();
    let mut seen: HashSet<(u32, Option<Timestamp>)> = HashSet::new();
    let identity = |job: &Job| (job.slurm_job_id, job.submitted_at);

    loop {
        let part_end = end.unwrap_or_else(now);
        let start = since.max(part_end.plus(-width));
        let half = (part_end.0 - start.0) / 2;

        match read(start, end).await {
            Ok(mut part) => {
                // A run that crosses an edge is in both parts.
                part.retain(|job| !seen.contains(&identity(job)));
                seen.extend(part.iter().map(identity));
                runs.append(&mut part);
                if start == since {
                    return Ok(runs);
                }
                end = Some(start);
            }
            Err(Error::PeriodTooLong) if half >= MIN_QUERY_SECONDS => {
                width = half;
                learnt_width.0.fetch_min(half, Ordering::Relaxed);
            }
            // This says nothing of other periods or users, so it is not remembered.
            Err(Error::TooManyRecords) if half >= MIN_QUERY_SECONDS => width = half,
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

    /// Reads 10,000 seconds from an accounting that answers `error_number` above `max_seconds`.
    /// It has one run that lasts throughout, and one for each 100 seconds.
    async fn count_runs(
        learnt_width: &QueryWidth,
        error_number: i64,
        max_seconds: i64,
    ) -> Result<usize, Error> {
        let accounting = |start: Timestamp, end: Option<Timestamp>| async move {
            let end = end.unwrap();
            if end.0 - start.0 > max_seconds {
                return Err(Error::from_slurm(Version(42), error_number, "", ""));
            }

            let short_runs = (1..=100).filter(|id| (start.0..end.0).contains(&(id * 100 - 1)));
            let run = |id: i64| Job { slurm_job_id: id as u32, ..Job::default() };
            Ok(short_runs.chain([0]).map(run).collect())
        };

        let runs =
            read_in_parts(learnt_width, Timestamp(0), Some(Timestamp(10_000)), accounting).await;
        runs.map(|runs| runs.len())
    }

    #[tokio::test]
    async fn a_refused_period_is_split_and_only_the_sites_limit_is_remembered() {
        let learnt_width = QueryWidth::default();
        assert_eq!(count_runs(&learnt_width, 7006, 700).await, Ok(101));
        assert_eq!(learnt_width.0.load(Ordering::Relaxed), MAX_QUERY_SECONDS);

        assert_eq!(count_runs(&learnt_width, 7007, 700).await, Ok(101));
        assert_eq!(learnt_width.0.load(Ordering::Relaxed), 625);

        assert_eq!(count_runs(&learnt_width, 7007, 10).await, Err(Error::PeriodTooLong));
    }
}
