//! Keeping a long queue current without reading all of it each time.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use hpc_portal_shared::job::Phase;
use hpc_portal_slurm::{self as slurm, JobState, LONGEST_QUEUE, Session};

use crate::{
    Cluster, JobSet, Record,
    blocking::off_thread,
    budget::{ReadBudget, ReadPlan},
    patching::{self, FreshRecords, Records, into_job_set, share_record, states_of},
    whole_read::WholeRead,
};

/// Up to this many records, the whole queue costs about as little as asking what changed.
const MAX_SHORT_QUEUE_RECORDS: usize = 100;

/// Up to this many records, the whole queue comes so quickly that a poll waits for it.
const MAX_AWAITED_RECORDS: usize = 500;

/// How many waiting jobs that have no reason yet are read again in a poll.
const MAX_UNEXPLAINED_JOBS: usize = 10;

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
    whole_read: Option<WholeRead>,
    /// Why the last read in the background failed. It is forgotten once no change is unread.
    whole_read_failure: Option<slurm::Error>,
    /// How long the last poll waited for the whole of a long queue. The budget gives that its own
    /// rest.
    pub whole_read_time: Duration,
}

/// One poll of a long queue.
struct LongPoll<'a> {
    cluster: &'a Arc<Cluster>,
    session: &'a Session<'a>,
    last: &'a Arc<JobSet>,
    states: Vec<JobState>,
    between_polls: Duration,
    has_whole_arrived: bool,
}

impl ChangeTracker {
    /// Reads the queue, and gives `last` itself if nothing has changed. The `suspects` are read
    /// again whatever their state.
    pub async fn read(
        &mut self,
        cluster: &Arc<Cluster>,
        session: &Session<'_>,
        last: &Arc<JobSet>,
        suspects: BTreeSet<u32>,
        between_polls: Duration,
    ) -> Result<Arc<JobSet>, slurm::Error> {
        let was_in_step = std::mem::take(&mut self.is_in_step);
        self.whole_read_time = Duration::ZERO;

        // This is looked at before the states are, so that they are newer than all that it brings.
        let has_whole_arrived = self.whole_read.as_ref().is_some_and(WholeRead::is_finished);

        // The states are asked for first, so that a change during this poll shows as one in the
        // next.
        let may_be_long = last.records().len() > MAX_SHORT_QUEUE_RECORDS || !was_in_step;
        let states = if may_be_long { session.job_states().await? } else { None };

        let jobs = match states {
            Some(states) if states.len() > MAX_SHORT_QUEUE_RECORDS => {
                let poll =
                    LongPoll { cluster, session, last, states, between_polls, has_whole_arrived };
                self.read_long(poll, suspects).await?
            }
            _ => {
                let is_of_unknown_length = states.is_none() && !was_in_step;
                let expected_length =
                    if is_of_unknown_length { LONGEST_QUEUE } else { last.records().len() };
                let jobs = read_whole(session, last, expected_length).await?;

                self.states.clear();
                self.note_whole_arrival();
                jobs
            }
        };

        if self.unread_changes().next().is_none() {
            self.whole_read_failure = None;
        }

        self.is_in_step = true;
        Ok(jobs)
    }

    /// Whether the last poll asked what changed, rather than for every job.
    pub fn reads_changes(&self) -> bool {
        !self.states.is_empty()
    }

    pub fn is_reading_whole(&self) -> bool {
        self.whole_read.is_some()
    }

    /// Whether the job has changed since its record was read.
    pub fn is_behind_on(&self, job: &Record) -> bool {
        self.unread_changes().any(|number| [job.id.job, job.slurm_job_id].contains(number))
    }

    /// Why jobs that have changed still show their old states, if a failure is the cause.
    pub fn failure(&self) -> Option<slurm::Error> {
        self.whole_read_failure.clone()
    }

    fn unread_changes(&self) -> impl Iterator<Item = &u32> {
        let awaited = self.whole_read.iter().flat_map(|read| &read.awaited);
        self.backlog.iter().chain(awaited)
    }

    /// Forgets all that a poll's own read of the whole queue has made out of date.
    fn note_whole_arrival(&mut self) {
        self.backlog.clear();
        self.whole_read = None;
    }

    async fn read_long(
        &mut self,
        poll: LongPoll<'_>,
        suspects: BTreeSet<u32>,
    ) -> Result<Arc<JobSet>, slurm::Error> {
        let LongPoll { cluster, session, last, states, between_polls, has_whole_arrived } = poll;

        let urgent: Vec<u32> = suspects.into_iter().chain(self.backlog.clone()).collect();
        let old_states = self.states.clone();
        let new_states = states.clone();
        let mut stale = off_thread(move || stale_numbers(urgent, &old_states, &new_states)).await?;

        let plan = match self.whole_read {
            Some(_) => ReadPlan::Singly(self.budget.single_reads()),
            None => self.budget.plan(stale.len(), states.len(), between_polls),
        };
        let max_calls = match plan {
            ReadPlan::Singly(max_calls) => max_calls,
            // Without earlier states, nothing is known that could be kept current meanwhile.
            _ if self.states.is_empty() || states.len() <= MAX_AWAITED_RECORDS => {
                return self.await_whole(session, last, states, plan).await;
            }
            _ => {
                let read =
                    self.whole_read.insert(WholeRead::start(cluster, last, plan, states.len()));

                // Changes that come later must not wait behind these.
                if stale.len() > self.budget.single_reads() {
                    read.awaited = std::mem::take(&mut stale);
                }
                self.budget.single_reads()
            }
        };

        let mut fresh = self.read_singly(session, last, stale, max_calls).await?;
        if let Some(read) = &mut self.whole_read {
            read.newer.extend(fresh.clone());
        }
        let whole = if has_whole_arrived {
            self.take_whole(cluster, &states, &mut fresh).await
        } else {
            None
        };

        let last = last.clone();
        let listed = states.clone();
        let jobs = off_thread(move || {
            let older = whole.as_deref().unwrap_or(last.records());
            into_job_set(patching::patch(older, &listed, fresh), last)
        })
        .await?;

        self.states = states;
        Ok(jobs)
    }

    async fn await_whole(
        &mut self,
        session: &Session<'_>,
        last: &Arc<JobSet>,
        states: Vec<JobState>,
        plan: ReadPlan,
    ) -> Result<Arc<JobSet>, slurm::Error> {
        let began = Instant::now();
        let jobs = read_whole(session, last, states.len()).await?;

        self.whole_read_time = began.elapsed();
        self.budget.note_whole_read(plan, self.whole_read_time);
        self.note_whole_arrival();
        self.states = states;
        Ok(jobs)
    }

    /// Takes the records of the read in the background, and adds to `fresh` all that is newer.
    async fn take_whole(
        &mut self,
        cluster: &Cluster,
        states: &[JobState],
        fresh: &mut FreshRecords,
    ) -> Option<Records> {
        let mut read = self.whole_read.take()?;
        let (outcome, duration) = read.outcome().await;

        // An unreadable reply cost slurmrestd as much as a good one.
        if matches!(outcome, Ok(_) | Err(slurm::Error::Unreadable { .. })) {
            self.budget.note_whole_read(read.plan, duration);
        }

        let records = match outcome {
            Ok(records) => records,
            Err(error) => {
                tracing::warn!(system = cluster.system.as_str(), ?error, "cannot list the queue");
                self.backlog.append(&mut read.awaited);
                self.whole_read_failure = Some(error);
                return None;
            }
        };

        for (number, job) in std::mem::take(&mut read.newer) {
            let still_listed = job.filter(|job| patching::is_listed(states, job));
            fresh.entry(number).or_insert(still_listed);
        }

        self.whole_read_failure = None;
        Some(records)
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
            for job in family {
                fresh.insert(job.slurm_job_id, Some(share_record(last, &job)));
            }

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
    let records = session.jobs_as(expected_length, move |job| share_record(&known, &job)).await?;

    let last = last.clone();
    off_thread(move || into_job_set(records, last)).await
}

/// The numbers of the first few waiting jobs for which Slurm has given no reason yet.
fn unexplained_numbers(jobs: &JobSet) -> Vec<u32> {
    jobs.iter()
        .filter(|job| job.phase == Phase::Waiting && job.brief().reason.is_none())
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
