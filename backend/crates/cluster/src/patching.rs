//! Making the next set of jobs from the last one, so that unchanged jobs share their records.

use std::{collections::BTreeMap, sync::Arc};

use hpc_portal_shared::job::Job;
use hpc_portal_slurm::JobState;

use crate::{JobSet, Record, job_set::range_with_number};

pub(super) type Records = Vec<Arc<Record>>;

/// The records that were read singly, by `slurm_job_id`. `None` is a job that has gone.
pub(super) type FreshRecords = BTreeMap<u32, Option<Arc<Record>>>;

pub(super) fn states_of(states: &[JobState], number: u32) -> &[JobState] {
    &states[range_with_number(states, number, |state| state.number)]
}

/// The `older` records that Slurm still lists, with the fresh ones in their places.
pub(super) fn patch(older: &[Arc<Record>], states: &[JobState], fresh: FreshRecords) -> Records {
    let mut records: Records = older
        .iter()
        .filter(|job| !fresh.contains_key(&job.slurm_job_id) && is_listed(states, job))
        .cloned()
        .collect();

    records.extend(fresh.into_values().flatten());
    records
}

/// Whether the job has a state. Releases differ in whether a task's label starts with its own id or
/// its array's.
pub(super) fn is_listed(states: &[JobState], job: &Record) -> bool {
    if !states_of(states, job.slurm_job_id).is_empty() {
        return true;
    }

    let label = (job.id.job, job.id.task);
    states.binary_search_by_key(&label, |state| (state.number, state.task)).is_ok()
}

/// The job's record, which shares what it can with the one in `last`.
pub(super) fn share_record(last: &JobSet, job: &Job) -> Arc<Record> {
    match last.with_slurm_id(job.slurm_job_id) {
        Some(known) => Record::after(known, job),
        None => Arc::new(Record::new(job)),
    }
}

/// Gives `last` itself if it has just these records, or else a new set with its index built.
pub(super) fn into_job_set(records: Records, last: Arc<JobSet>) -> Arc<JobSet> {
    let is_known = |job: &Arc<Record>| {
        last.with_slurm_id(job.slurm_job_id).is_some_and(|known| Arc::ptr_eq(known, job))
    };
    if records.len() == last.records().len() && records.iter().all(is_known) {
        return last;
    }

    let jobs: JobSet = records.into_iter().collect();
    jobs.index();
    Arc::new(jobs)
}
