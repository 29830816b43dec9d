//! The other jobs that write to one job's output file.

use hpc_portal_shared::{job::Job, timestamp::Timestamp};

use super::paths::{can_be_shared, output_paths};
use crate::jobs::{find::FoundJob, listing::Listing};

/// The owner's other runs that were given this path.
pub async fn other_writers(found: &FoundJob, path: &str) -> Vec<Job> {
    let job = &found.job;
    if !can_be_shared(job, path) {
        return Vec::new();
    }

    let listing = Listing::read(&found.cluster, &found.person).await;
    let other_runs = listing.own_jobs().into_iter().filter(|other| {
        other.slurm_job_id != job.slurm_job_id
            && other.started_at.is_some()
            && other.component.is_none_or(|component| component.offset == 0)
    });

    other_runs
        .map(|other| found.cluster.with_host_names(other.clone()))
        .filter(|other| output_paths(other).any(|other_path| other_path == path))
        .collect()
}

/// A key that puts jobs in the order in which they started.
pub fn start_order(job: &Job) -> (Option<Timestamp>, u32) {
    (job.started_at, job.slurm_job_id)
}

/// The other writers of a file, as seen from one job.
pub(super) struct Neighbours<'a> {
    pub previous: Option<&'a Job>,
    pub next: Option<&'a Job>,
    pub concurrent: Option<&'a Job>,
}

impl<'a> Neighbours<'a> {
    pub fn new(job: &Job, others: &'a [Job]) -> Self {
        let (earlier, later): (Vec<&Job>, Vec<&Job>) =
            others.iter().partition(|other| start_order(other) < start_order(job));

        let overlaps_start = earlier.iter().find(|other| !ends_before(other, job));
        let overlaps_end = later.iter().find(|other| !ends_before(job, other));

        Self {
            concurrent: overlaps_start.or(overlaps_end).copied(),
            previous: earlier.into_iter().max_by_key(|other| start_order(other)),
            next: later.into_iter().min_by_key(|other| start_order(other)),
        }
    }
}

fn ends_before(first: &Job, second: &Job) -> bool {
    first.ended_at.is_some() && first.ended_at <= second.started_at
}
