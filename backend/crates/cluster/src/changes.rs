//! Keeping a long queue current without reading all of it each time.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use hpc_portal_shared::job::{Job, Phase};
use hpc_portal_slurm::{self as slurm, JobState, LONGEST_QUEUE, Session};

use crate::{
    JobSet,
    blocking::off_thread,
    budget::{ReadBudget, ReadPlan},
    job_set::range_with_number,
};

/// Up to this many records, the whole queue costs about as little as asking what changed.
const MAX_SHORT_QUEUE_RECORDS: usize = 100;

/// How many waiting jobs that have no reason yet are read again in a poll.
const MAX_UNEXPLAINED_JOBS: usize = 10;

/// The records that were read singly, by `slurm_job_id`. `None` is a job that has gone.
type FreshRecords = BTreeMap<u32, Option<Job>>;

#[derive(Default)]
pub(super) struct ChangeTracker {
    /// The jobs' states as of the last read, in the order of their numbers. A short queue has none.
    states: Vec<JobState>,
    /// Whether the last read succeeded.
    is_in_step: bool,
    /// The numbers of the jobs that have changed and that the budget has not reached, the oldest
    /// change first.
    backlog: Vec<u32>,
    budget: ReadBudget,
    /// How long the last read spent on the whole of a long queue. The budget gives that its own
    /// rest.
    pub whole_read_time: Duration,
}

impl ChangeTracker {
    /// Reads the queue, and gives `last` itself if nothing has changed. The `suspects` are read
    /// again whatever their state.
    pub async fn read(
        &mut self,
        session: &Session<'_>,
        last: &Arc<JobSet>,
        suspects: BTreeSet<u32>,
        between_polls: Duration,
    ) -> Result<Arc<JobSet>, slurm::Error> {
        let was_in_step = std::mem::take(&mut self.is_in_step);
        self.whole_read_time = Duration::ZERO;

        // The states are asked for first, so that a change during this poll shows as one in the
        // next.
        let may_be_long = last.records().len() > MAX_SHORT_QUEUE_RECORDS || !was_in_step;
        let states = if may_be_long { session.job_states().await? } else { None };

        let jobs = match states {
            Some(states) if states.len() > MAX_SHORT_QUEUE_RECORDS => {
                self.read_long(session, last, states, suspects, between_polls).await?
            }
            _ => {
                let is_of_unknown_length = states.is_none() && !was_in_step;
                let expected_length =
                    if is_of_unknown_length { LONGEST_QUEUE } else { last.records().len() };
                let jobs = read_whole(session, last, expected_length).await?;

                self.states.clear();
                self.backlog.clear();
                jobs
            }
        };

        self.is_in_step = true;
        Ok(jobs)
    }

    /// Whether the job has changed since its record was read.
    pub fn is_behind_on(&self, job: &Job) -> bool {
        self.backlog.iter().any(|number| [job.id.job, job.slurm_job_id].contains(number))
    }

    async fn read_long(
        &mut self,
        session: &Session<'_>,
        last: &Arc<JobSet>,
        states: Vec<JobState>,
        suspects: BTreeSet<u32>,
        between_polls: Duration,
    ) -> Result<Arc<JobSet>, slurm::Error> {
        let urgent: Vec<u32> = suspects.into_iter().chain(self.backlog.clone()).collect();
        let old_states = self.states.clone();
        let new_states = states.clone();
        let stale = off_thread(move || stale_numbers(urgent, &old_states, &new_states)).await?;

        let jobs = match self.budget.plan(stale.len(), states.len(), between_polls) {
            ReadPlan::Singly(max_calls) => {
                let fresh = self.read_singly(session, last, stale, max_calls).await?;

                let last = last.clone();
                let states = states.clone();
                off_thread(move || into_job_set(patch_records(&last, &states, fresh), last)).await?
            }
            plan @ (ReadPlan::Routine | ReadPlan::CatchUp) => {
                let began = Instant::now();
                let jobs = read_whole(session, last, states.len()).await?;

                self.whole_read_time = began.elapsed();
                self.budget.note_whole_read(plan, self.whole_read_time);
                self.backlog.clear();
                jobs
            }
        };

        self.states = states;
        Ok(jobs)
    }

    /// Reads jobs one by one, in at most `max_calls` calls. What is left of `stale` becomes the
    /// backlog.
    async fn read_singly(
        &mut self,
        session: &Session<'_>,
        last: &JobSet,
        mut stale: Vec<u32>,
        max_calls: usize,
    ) -> Result<FreshRecords, slurm::Error> {
        let unexplained = unexplained_numbers(last);
        let mut fresh = FreshRecords::new();
        let mut calls = 0;

        for &number in stale.iter().chain(&unexplained) {
            // An array's record comes with those of its tasks.
            if fresh.contains_key(&number) {
                continue;
            }
            if calls == max_calls {
                self.budget.note_shortfall(calls);
                break;
            }

            let began = Instant::now();
            let family = match session.family(number.into()).await {
                Ok(family) => family,
                Err(slurm::Error::UnknownJob) => Vec::new(),
                Err(error) => return Err(error),
            };
            fresh.insert(number, None);
            fresh.extend(family.into_iter().map(|job| (job.slurm_job_id, Some(job))));

            calls += 1;
            let may_go_on = self.budget.note_single_read(began.elapsed());
            if !may_go_on {
                break;
            }
        }

        stale.retain(|number| !fresh.contains_key(number));
        self.backlog = stale;
        Ok(fresh)
    }
}

async fn read_whole(
    session: &Session<'_>,
    last: &Arc<JobSet>,
    expected_length: usize,
) -> Result<Arc<JobSet>, slurm::Error> {
    let known = last.clone();
    let records = session.jobs_as(expected_length, move |job| share_record(&known, job)).await?;

    let last = last.clone();
    off_thread(move || into_job_set(records, last)).await
}

/// The numbers of the first few waiting jobs for which Slurm has given no reason yet.
fn unexplained_numbers(jobs: &JobSet) -> Vec<u32> {
    jobs.iter()
        .filter(|job| job.reason.is_none() && job.phase() == Phase::Waiting)
        .map(|job| job.slurm_job_id)
        .take(MAX_UNEXPLAINED_JOBS)
        .collect()
}

/// The `urgent` numbers, then those whose states differ. Each comes once, unless its job has left.
fn stale_numbers(urgent: Vec<u32>, before: &[JobState], now: &[JobState]) -> Vec<u32> {
    let changed = now
        .chunk_by(|state, next| state.number == next.number)
        .filter(|family| states_of(before, family[0].number) != *family)
        .map(|family| family[0].number);
    let has_left =
        |number: u32| states_of(now, number).is_empty() && !states_of(before, number).is_empty();

    let mut taken = BTreeSet::from([0]);
    urgent
        .into_iter()
        .chain(changed)
        .filter(|number| !has_left(*number) && taken.insert(*number))
        .collect()
}

fn states_of(states: &[JobState], number: u32) -> &[JobState] {
    &states[range_with_number(states, number, |state| state.number)]
}

/// The records of `last` that Slurm still lists, with the fresh ones in place of the old.
fn patch_records(last: &JobSet, states: &[JobState], fresh: FreshRecords) -> Vec<Arc<Job>> {
    let mut records: Vec<Arc<Job>> = last
        .records()
        .iter()
        .filter(|job| !fresh.contains_key(&job.slurm_job_id) && is_listed(states, job))
        .cloned()
        .collect();

    records.extend(fresh.into_values().flatten().map(|job| share_record(last, job)));
    records
}

/// Whether the job has a state. Releases differ in whether a task's label starts with its own id or
/// its array's.
fn is_listed(states: &[JobState], job: &Job) -> bool {
    if !states_of(states, job.slurm_job_id).is_empty() {
        return true;
    }

    let label = (job.id.job, job.id.task);
    states.binary_search_by_key(&label, |state| (state.number, state.task)).is_ok()
}

/// The record that `last` has for the job if it is unchanged, or else a new one.
fn share_record(last: &JobSet, job: Job) -> Arc<Job> {
    match last.with_slurm_id(job.slurm_job_id) {
        Some(known) if **known == job => known.clone(),
        _ => Arc::new(job),
    }
}

/// Gives `last` itself if it has just these records, or else a new set with its index built.
fn into_job_set(records: Vec<Arc<Job>>, last: Arc<JobSet>) -> Arc<JobSet> {
    let is_known = |job: &Arc<Job>| {
        last.with_slurm_id(job.slurm_job_id).is_some_and(|known| Arc::ptr_eq(known, job))
    };
    if records.len() == last.records().len() && records.iter().all(is_known) {
        return last;
    }

    let jobs: JobSet = records.into_iter().collect();
    jobs.index();
    Arc::new(jobs)
}
