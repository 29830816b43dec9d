//! Which notices a person's jobs and subscriptions call for. An array is one job here.

use std::collections::HashMap;

use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use hpc_portal_shared::{
    job,
    job::{Job, Phase, Row},
    names::SystemName,
    timestamp::Timestamp,
};

use crate::messages::{notices, subscriptions, subscriptions::Subscription};

/// Accounting and the log need a moment before they can explain a failure.
const FAILURE_DELAY_SECONDS: i64 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    Started,
    /// The job succeeded or was cancelled.
    Ended,
    Failed,
}

impl Event {
    /// The word for the event in notices and in subscriptions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Ended => "ended",
            Self::Failed => "failed",
        }
    }

    /// Whether the subscription asks for this event. One for ends asks for failures too.
    fn is_wanted_by(self, subscription: &Subscription) -> bool {
        subscription.has(self.name())
            || (self == Self::Failed && subscription.has(Self::Ended.name()))
    }
}

/// A notice that the person should have, and may have had already.
pub(super) struct DueNotice<'a> {
    pub id: String,
    pub event: Event,
    pub row: Row<'a>,
}

/// The first submission, the first start and the last end of a job or an array.
#[derive(Clone, Copy, Default)]
struct Lifespan {
    submitted_at: Option<Timestamp>,
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
}

impl Lifespan {
    fn include(&mut self, job: &Job) {
        self.submitted_at = self.submitted_at.into_iter().chain(job.submitted_at).min();
        self.started_at = self.started_at.into_iter().chain(job.started_at).min();
        self.ended_at = self.ended_at.max(job.ended_at);
    }
}

/// The notice that is due for each of the jobs, where one is.
pub(super) fn due_notices<'a>(
    system: &SystemName,
    person: &Person,
    subscriptions: &[Subscription],
    jobs: &[&'a Job],
) -> Vec<DueNotice<'a>> {
    let mut lifespans: HashMap<u32, Lifespan> = HashMap::new();
    for job in jobs {
        lifespans.entry(job.id.job).or_default().include(job);
    }

    let mut due = Vec::new();
    for row in job::fold(jobs.iter().copied()) {
        let lifespan = lifespans[&row.job.id.job];
        let job_key = subscriptions::job_key(system, row.job.id);
        let Some(event) = due_event(row.job.phase(), lifespan, &job_key, subscriptions) else {
            continue;
        };

        let stage = if event == Event::Started { "started" } else { "over" };
        let id = notices::id_of(&person.id, &job_key, lifespan.submitted_at, stage);
        due.push(DueNotice { id, event, row });
    }
    due
}

/// The latest event in a job's life that the subscriptions ask for.
fn due_event(
    phase: Phase,
    lifespan: Lifespan,
    job_key: &str,
    subscriptions: &[Subscription],
) -> Option<Event> {
    let (event, time) = match phase {
        Phase::Waiting | Phase::Running => (Event::Started, lifespan.started_at?),
        Phase::Failed => (Event::Failed, lifespan.ended_at?),
        Phase::Cancelled | Phase::Succeeded => (Event::Ended, lifespan.ended_at?),
    };
    let mut relevant = subscriptions.iter().filter(|subscription| {
        let covers_job = subscription.job.is_empty() || subscription.job == job_key;
        covers_job && time.0 >= subscription.since
    });

    if relevant.clone().any(|subscription| event.is_wanted_by(subscription)) {
        let is_too_early =
            event == Event::Failed && clock::now() < time.plus(FAILURE_DELAY_SECONDS);
        return (!is_too_early).then_some(event);
    }

    // A job can start and end between two polls.
    let start = lifespan.started_at?;
    let is_start_wanted = relevant.any(|subscription| {
        Event::Started.is_wanted_by(subscription) && start.0 >= subscription.since
    });
    is_start_wanted.then_some(Event::Started)
}
