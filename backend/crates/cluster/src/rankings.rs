//! New priorities and estimates for a long queue. Slurm changes those of every waiting job, and a
//! second copy of each record would double the portal's memory. So they go in a portion at a time.

use std::sync::Arc;

use hpc_portal_shared::{job::Job, timestamp::Timestamp};
use hpc_portal_slurm::JobState;

use crate::{
    JobSet,
    records::{self, FreshRecords, Records},
};

const MAX_RANKINGS_PER_POLL: usize = 10_000;

/// What a record is to get.
pub(super) struct Ranking {
    record: Arc<Job>,
    priority: Option<u64>,
    estimated_start: Option<Timestamp>,
}

/// One job of the whole queue, as it compares with what was known.
pub(super) enum Compared {
    Current(Arc<Job>),
    Reranked(Ranking),
}

pub(super) fn compare(last: &JobSet, job: Job) -> Compared {
    let Some(known) = last.with_slurm_id(job.slurm_job_id) else {
        return Compared::Current(Arc::new(job));
    };

    let Job { priority, estimated_start, .. } = job;
    let job = Job { priority: known.priority, estimated_start: known.estimated_start, ..job };

    if **known != job {
        Compared::Current(Arc::new(Job { priority, estimated_start, ..job }))
    } else if known.priority == priority && known.estimated_start == estimated_start {
        Compared::Current(known.clone())
    } else {
        Compared::Reranked(Ranking { record: known.clone(), priority, estimated_start })
    }
}

/// Gives a record for each job, and the rankings that some of those still lack.
pub(super) fn split(jobs: Vec<Compared>) -> (Records, Vec<Ranking>) {
    let mut records = Records::with_capacity(jobs.len());
    let mut rankings = Vec::new();

    for job in jobs {
        match job {
            Compared::Current(record) => records.push(record),
            Compared::Reranked(ranking) => {
                records.push(ranking.record.clone());
                rankings.push(ranking);
            }
        }
    }
    (records, rankings)
}

/// Takes out those that one poll puts in.
pub(super) fn take_portion(rankings: &mut Vec<Ranking>) -> Vec<Ranking> {
    let portion = rankings.split_off(rankings.len().saturating_sub(MAX_RANKINGS_PER_POLL));
    rankings.shrink_to_fit();
    portion
}

/// Adds the reranked records to `fresh`, but none for a job that has left or was read since.
pub(super) fn apply(
    rankings: Vec<Ranking>,
    last: &JobSet,
    states: &[JobState],
    fresh: &mut FreshRecords,
) {
    for Ranking { record, priority, estimated_start } in rankings {
        let known = last.with_slurm_id(record.slurm_job_id);
        let is_current = known.is_some_and(|known| Arc::ptr_eq(known, &record));

        if is_current && records::is_listed(states, &record) {
            let reranked =
                || Some(Arc::new(Job { priority, estimated_start, ..Job::clone(&record) }));
            fresh.entry(record.slurm_job_id).or_insert_with(reranked);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(number: u32, priority: u64) -> Job {
        Job { id: number.into(), slurm_job_id: number, priority: Some(priority), ..Job::default() }
    }

    fn poll(last: &JobSet, rankings: &mut Vec<Ranking>, mut fresh: FreshRecords) -> JobSet {
        let state = |job: &Job| {
            let mut state = JobState::default();
            state.number = job.slurm_job_id;
            state
        };
        let states: Vec<_> = last.iter().filter(|job| job.slurm_job_id != 3).map(state).collect();

        apply(take_portion(rankings), last, &states, &mut fresh);
        records::patch(last.records(), &states, fresh).into_iter().collect()
    }

    #[test]
    fn priorities_arrive_in_portions_and_undo_nothing_that_is_newer() {
        let last: JobSet = (1..=15_000).map(|number| Arc::new(job(number, 1))).collect();
        let mut listed: Vec<_> = (1..=15_000).map(|number| job(number, 2)).collect();
        listed[0].name = "renamed".into();

        let (records, mut rankings) =
            split(listed.into_iter().map(|job| compare(&last, job)).collect());
        let read_singly = [2, 15_000].map(|number| (number, Some(Arc::new(job(number, 9)))));
        let first = poll(&records.into_iter().collect(), &mut rankings, read_singly.into());
        let second = poll(&first, &mut rankings, FreshRecords::new());

        let with_priority = |jobs: &JobSet, priority| {
            jobs.iter().filter(|job| job.priority == Some(priority)).count()
        };
        assert_eq!([1, 2, 9].map(|priority| with_priority(&first, priority)), [4997, 10_000, 2]);
        assert_eq!([1, 2, 9].map(|priority| with_priority(&second, priority)), [0, 14_997, 2]);
        assert_eq!(second.records()[0].name, "renamed");
        assert!(second.with_slurm_id(3).is_none() && rankings.is_empty());
    }
}
