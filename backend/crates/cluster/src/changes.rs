//! Keeping a long queue current without reading all of it each time.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use hpc_portal_shared::job::{Job, Phase};
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::{JobState, LONGEST_QUEUE, Session};

use crate::{
    JobSet,
    budget::{Budget, Plan},
    job_set::numbered,
};

/// Up to this many records, the whole queue costs about as little as asking what changed.
const SHORT_QUEUE: usize = 100;
/// How many waiting jobs that have no reason yet are read again in a poll.
const MAX_UNEXPLAINED: usize = 10;

#[derive(Default)]
pub(super) struct Tracker {
    /// As of the last read, in the order of their numbers. Empty for a short queue.
    states: Vec<JobState>,
    is_in_step: bool,
    /// The numbers of the jobs that have changed and that the budget has not reached, the oldest
    /// change first.
    backlog: Vec<u32>,
    budget: Budget,
    /// How long the last read spent on a whole read, which the budget gives its own rest.
    pub prepaid: Duration,
}

fn of_number(states: &[JobState], number: u32) -> &[JobState] {
    &states[numbered(states, number, |state| state.number)]
}

impl Tracker {
    /// `suspects` are read again whatever their state. Gives `last` itself if nothing has changed.
    pub async fn read(
        &mut self,
        session: &Session<'_>,
        last: &Arc<JobSet>,
        suspects: BTreeSet<u32>,
        between_polls: Duration,
    ) -> Result<Arc<JobSet>, slurm::Error> {
        let was_in_step = std::mem::take(&mut self.is_in_step);
        self.prepaid = Duration::ZERO;

        // Asked first, so that a change during this poll shows as one in the next.
        let may_be_long = last.records().len() > SHORT_QUEUE || !was_in_step;
        let states = if may_be_long { session.job_states().await? } else { None };

        let jobs = match states {
            Some(states) if states.len() > SHORT_QUEUE => {
                self.read_long(session, last, states, suspects, between_polls).await?
            }
            _ => {
                let is_of_unknown_length = states.is_none() && !was_in_step;
                let expected =
                    if is_of_unknown_length { LONGEST_QUEUE } else { last.records().len() };
                let jobs = read_whole(session, last, expected).await?;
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
        let wanted = {
            let first: Vec<u32> = suspects.into_iter().chain(self.backlog.clone()).collect();
            let before = self.states.clone();
            let now = states.clone();
            off_thread(move || out_of_date(first, &before, &now)).await?
        };

        let jobs = match self.budget.plan(wanted.len(), states.len(), between_polls) {
            Plan::Singly(most) => {
                let fresh = self.read_singly(session, last, wanted, most).await?;
                let known = last.clone();
                let listed = states.clone();
                off_thread(move || settled(patched(&known, &listed, fresh), known)).await?
            }
            plan => {
                let began = Instant::now();
                let jobs = read_whole(session, last, states.len()).await?;
                self.prepaid = began.elapsed();
                self.budget.note_whole_read(plan, self.prepaid);
                self.backlog.clear();
                jobs
            }
        };
        self.states = states;
        Ok(jobs)
    }

    /// Makes at most `most` calls. What is left of `wanted` becomes the backlog.
    async fn read_singly(
        &mut self,
        session: &Session<'_>,
        last: &JobSet,
        mut wanted: Vec<u32>,
        most: usize,
    ) -> Result<Fresh, slurm::Error> {
        let unexplained = last
            .iter()
            .filter(|job| job.reason.is_none() && job.phase() == Phase::Waiting)
            .map(|job| job.slurm_job_id);
        let unexplained: Vec<u32> = unexplained.take(MAX_UNEXPLAINED).collect();

        let mut fresh = Fresh::new();
        let mut calls = 0;
        for number in wanted.iter().chain(&unexplained) {
            // An array's record comes with those of its tasks.
            if fresh.contains_key(number) {
                continue;
            }
            if calls == most {
                self.budget.note_shortfall(calls);
                break;
            }

            let began = Instant::now();
            let family = match session.family((*number).into()).await {
                Err(slurm::Error::UnknownJob) => Vec::new(),
                family => family?,
            };
            fresh.insert(*number, None);
            fresh.extend(family.into_iter().map(|job| (job.slurm_job_id, Some(job))));

            calls += 1;
            if !self.budget.note_single_read(began.elapsed()) {
                break;
            }
        }

        wanted.retain(|number| !fresh.contains_key(number));
        self.backlog = wanted;
        Ok(fresh)
    }
}

async fn read_whole(
    session: &Session<'_>,
    last: &Arc<JobSet>,
    expected: usize,
) -> Result<Arc<JobSet>, slurm::Error> {
    let known = last.clone();
    let all = session.jobs_as(expected, move |job| shared(&known, job)).await?;

    let known = last.clone();
    off_thread(move || settled(all, known)).await
}

pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, slurm::Error> {
    let failed =
        |cause: tokio::task::JoinError| slurm::Error::Unreadable { detail: cause.to_string() };
    tokio::task::spawn_blocking(work).await.map_err(failed)
}

/// The numbers in `first`, then those whose states differ. Each comes once, unless it has left.
fn out_of_date(first: Vec<u32>, before: &[JobState], now: &[JobState]) -> Vec<u32> {
    let changed = now
        .chunk_by(|one, next| one.number == next.number)
        .filter(|family| of_number(before, family[0].number) != *family)
        .map(|family| family[0].number);
    let has_left =
        |number: u32| of_number(now, number).is_empty() && !of_number(before, number).is_empty();

    let mut taken = BTreeSet::from([0]);
    first
        .into_iter()
        .chain(changed)
        .filter(|number| !has_left(*number) && taken.insert(*number))
        .collect()
}

/// By `slurm_job_id`. `None` is a job that has gone.
type Fresh = BTreeMap<u32, Option<Job>>;

fn patched(last: &JobSet, states: &[JobState], fresh: Fresh) -> Vec<Arc<Job>> {
    // Releases differ in whether a task's label starts with its own id or its array's.
    let is_listed = |job: &Job| {
        !of_number(states, job.slurm_job_id).is_empty()
            || states
                .binary_search_by_key(&(job.id.job, job.id.task), |it| (it.number, it.task))
                .is_ok()
    };
    let kept = last
        .records()
        .iter()
        .filter(|job| !fresh.contains_key(&job.slurm_job_id) && is_listed(job));
    let mut jobs: Vec<Arc<Job>> = kept.cloned().collect();
    jobs.extend(fresh.into_values().flatten().map(|job| shared(last, job)));
    jobs
}

fn shared(last: &JobSet, job: Job) -> Arc<Job> {
    let same = last.with_slurm_id(job.slurm_job_id).filter(|known| ***known == job);
    same.cloned().unwrap_or_else(|| Arc::new(job))
}

fn settled(jobs: Vec<Arc<Job>>, last: Arc<JobSet>) -> Arc<JobSet> {
    let is_known = |job: &Arc<Job>| {
        last.with_slurm_id(job.slurm_job_id).is_some_and(|it| Arc::ptr_eq(it, job))
    };
    if jobs.len() == last.records().len() && jobs.iter().all(is_known) {
        return last;
    }
    let set: JobSet = jobs.into_iter().collect();
    set.index();
    Arc::new(set)
}
