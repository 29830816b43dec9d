//! Keeping a long queue current without reading all of it each time.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use hpc_portal_shared::job::{Job, Phase};
use hpc_portal_slurm::{self as slurm, Session};

/// Up to this many records, the whole queue costs about as little as asking what changed.
const SHORT_QUEUE: usize = 100;
const LEAST_CALLS: usize = 20;
/// Reasons and estimates change without a change of state, so the whole is still read now and then.
const WHOLE_EVERY: Duration = Duration::from_secs(60);
const WHOLE_REST_PER_WORK: u32 = 20;

/// The labels and states of the records that one call would fetch, by the number that it takes.
type States = BTreeMap<u32, Vec<(String, String)>>;

#[derive(Default)]
pub(super) struct Tracker {
    states: States,
    next_whole: Option<Instant>,
}

fn group(states: Vec<(String, String)>) -> States {
    let mut groups = States::new();
    for (label, state) in states {
        let number = label
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .and_then(|digits| digits.parse().ok());
        groups.entry(number.unwrap_or(0)).or_default().push((label, state));
    }
    groups
}

impl Tracker {
    /// `suspects` are read again whatever their state.
    pub async fn read(
        &mut self,
        session: &Session<'_>,
        last: &[Job],
        suspects: BTreeSet<u32>,
    ) -> Result<Vec<Job>, slurm::Error> {
        // Asked first, so that a change during this poll shows as one in the next.
        let states =
            if last.len() > SHORT_QUEUE { session.job_states().await?.map(group) } else { None };
        let is_due = self.next_whole.is_none_or(|due| Instant::now() >= due);
        let changed = states.as_ref().filter(|_| !is_due).map(|states| {
            let changed = states
                .iter()
                .filter(|(number, now)| self.states.get(number) != Some(now))
                .map(|(number, _)| *number);
            let unexplained = last
                .iter()
                .filter(|job| job.phase() == Phase::Waiting && job.reason.is_none())
                .map(|job| job.slurm_job_id);
            (
                states,
                changed
                    .chain(suspects)
                    .chain(unexplained.take(LEAST_CALLS / 2))
                    .collect::<BTreeSet<u32>>(),
            )
        });
        let jobs = match changed
            .filter(|(_, changed)| changed.len() <= LEAST_CALLS.max(last.len() / 20))
        {
            Some((states, changed)) => patch(session, last, states, &changed).await?,
            None => {
                let began = Instant::now();
                let jobs = session.jobs().await?;
                self.next_whole = states.is_some().then(|| {
                    Instant::now() + WHOLE_EVERY.max(began.elapsed() * WHOLE_REST_PER_WORK)
                });
                jobs
            }
        };
        self.states = states.unwrap_or_default();
        Ok(jobs)
    }
}

async fn patch(
    session: &Session<'_>,
    last: &[Job],
    states: &States,
    changed: &BTreeSet<u32>,
) -> Result<Vec<Job>, slurm::Error> {
    // Releases differ in whether a task's label starts with its own id or its array's.
    let is_listed = |job: &&Job| {
        states.contains_key(&job.slurm_job_id)
            || states
                .get(&job.id.job)
                .is_some_and(|all| all.iter().any(|(label, _)| *label == job.id.to_string()))
    };
    let mut jobs: BTreeMap<u32, Job> =
        last.iter().filter(is_listed).map(|job| (job.slurm_job_id, job.clone())).collect();
    for number in changed.iter().filter(|number| **number > 0) {
        match session.family((*number).into()).await {
            Ok(family) => jobs.extend(family.into_iter().map(|job| (job.slurm_job_id, job))),
            Err(slurm::Error::UnknownJob) => drop(jobs.remove(number)),
            Err(error) => return Err(error),
        }
    }
    Ok(jobs.into_values().collect())
}
