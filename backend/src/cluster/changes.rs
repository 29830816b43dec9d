//! Keeping a long queue current without reading all of it each time.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use hpc_portal_shared::job::{Job, Phase};
use hpc_portal_slurm::{self as slurm, JobState, Session};

use super::{JobSet, job_set::numbered};

/// Up to this many records, the whole queue costs about as little as asking what changed.
const SHORT_QUEUE: usize = 100;
const LEAST_CALLS: usize = 20;
/// Reasons and estimates change without a change of state, so the whole is still read now and then.
const WHOLE_EVERY: Duration = Duration::from_secs(60);
const WHOLE_REST_PER_WORK: u32 = 30;

#[derive(Default)]
pub(super) struct Tracker {
    /// In the order of their numbers.
    states: Vec<JobState>,
    has_read: bool,
    next_whole: Option<Instant>,
    /// How long the last read spent on one of those whole reads, which have their own rest.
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
    ) -> Result<Arc<JobSet>, slurm::Error> {
        // Asked first, so that a change during this poll shows as one in the next.
        let is_long = last.records().len() > SHORT_QUEUE || !self.has_read;
        let mut states = if is_long { session.job_states().await? } else { None };
        states.take_if(|states| states.len() <= SHORT_QUEUE);
        let (can_patch, states) = (states.is_some(), states.unwrap_or_default());
        let is_due = can_patch && self.next_whole.is_none_or(|due| Instant::now() >= due);

        let (before, known) = (std::mem::take(&mut self.states), last.clone());
        let (states, changed) = off_thread(move || {
            let changed = changed_numbers(&before, &states, &known, suspects);
            (states, changed)
        })
        .await?;
        let is_few = changed.len() <= LEAST_CALLS.max(last.records().len() / 20);
        let (began, known) = (Instant::now(), last.clone());
        self.prepaid = Duration::ZERO;
        let jobs = if can_patch && is_few && !is_due {
            let (fresh, listed) = (read_each(session, &changed).await?, states.clone());
            off_thread(move || settled(patched(&known, &listed, fresh), known)).await?
        } else {
            let expected = states.len().max(last.records().len());
            let all = session.jobs_as(expected, move |job| shared(&known, job)).await?;
            let (took, known) = (began.elapsed(), last.clone());
            self.next_whole =
                can_patch.then(|| Instant::now() + WHOLE_EVERY.max(took * WHOLE_REST_PER_WORK));
            self.prepaid = if is_due { took } else { Duration::ZERO };
            off_thread(move || settled(all, known)).await?
        };
        (self.states, self.has_read) = (states, true);
        Ok(jobs)
    }
}

pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, slurm::Error> {
    let failed =
        |cause: tokio::task::JoinError| slurm::Error::Unreadable { detail: cause.to_string() };
    tokio::task::spawn_blocking(work).await.map_err(failed)
}

fn changed_numbers(
    before: &[JobState],
    now: &[JobState],
    last: &JobSet,
    mut changed: BTreeSet<u32>,
) -> BTreeSet<u32> {
    let families = now.chunk_by(|one, next| one.number == next.number);
    changed.extend(
        families.filter(|now| of_number(before, now[0].number) != *now).map(|it| it[0].number),
    );
    let unexplained =
        last.iter().filter(|job| job.reason.is_none() && job.phase() == Phase::Waiting);
    changed.extend(unexplained.map(|job| job.slurm_job_id).take(LEAST_CALLS / 2));
    changed.remove(&0);
    changed
}

/// By `slurm_job_id`. `None` is a job that has gone.
type Fresh = BTreeMap<u32, Option<Job>>;

async fn read_each(session: &Session<'_>, numbers: &BTreeSet<u32>) -> Result<Fresh, slurm::Error> {
    let mut fresh = Fresh::new();
    for number in numbers {
        // An array's record comes with those of its tasks.
        if fresh.contains_key(number) {
            continue;
        }
        match session.family((*number).into()).await {
            Ok(family) => fresh.extend(family.into_iter().map(|job| (job.slurm_job_id, Some(job)))),
            Err(slurm::Error::UnknownJob) => drop(fresh.insert(*number, None)),
            Err(error) => return Err(error),
        }
    }
    Ok(fresh)
}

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
