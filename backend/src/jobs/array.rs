//! A job array as a whole: all of its tasks, and why those that failed did.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use hpc_portal_shared::{
    job,
    job::{Diagnosis, Job, Phase, array},
    live::{ArrayView, TaskFailure, TasksInPhase},
    timestamp::Timestamp,
};

use super::{
    diagnose,
    diagnose::Analyst,
    find::{FoundJob, Tasks},
};
use crate::app::App;

/// How long one view may spend on reading failed tasks' output. The next view goes on from there.
const MAX_READING_TIME: Duration = Duration::from_secs(2);
/// Each task that is diagnosed costs a call to accounting and a read of a file.
const MAX_DIAGNOSED_TASKS: usize = 500;

/// Makes the views of one array, and remembers what one viewer's stream has found out.
#[derive(Default)]
pub struct ArrayAnalyst {
    /// Why tasks failed, by the task's own id and its end, because a task can be requeued.
    causes: HashMap<(u32, Option<Timestamp>), Diagnosis>,
    waiting_task: Analyst,
}

impl ArrayAnalyst {
    pub async fn view(&mut self, app: &App, array: &FoundJob, tasks: &Tasks) -> ArrayView {
        let records = tasks.records();
        let has_held_tasks = records.iter().any(|task| {
            task.phase() == Phase::Waiting && task.reason.as_deref() == Some("JobHeldUser")
        });

        let waiting = self.why_waiting(app, array, records).await;
        let failures = self.failures(app, array, records).await;
        let phases = job::tasks_by_phase(records)
            .into_iter()
            .map(|(phase, tasks)| TasksInPhase { phase, tasks: array::list(&tasks) });

        ArrayView {
            array: array.view(),
            phases: phases.collect(),
            failures,
            waiting,
            has_held_tasks,
            notices: array.outage.iter().cloned().chain(tasks.notices()).collect(),
        }
    }

    /// Why the first of the waiting tasks waits.
    async fn why_waiting(
        &mut self,
        app: &App,
        array: &FoundJob,
        records: &[Job],
    ) -> Option<Diagnosis> {
        let record = records.iter().find(|task| task.phase() == Phase::Waiting)?;
        let task = visible_task(array, record)?;

        self.waiting_task.analyse(app, &task).await.diagnosis
    }

    /// The tasks that failed, grouped by their cause.
    async fn failures(&mut self, app: &App, array: &FoundJob, records: &[Job]) -> Vec<TaskFailure> {
        let deadline = Instant::now() + MAX_READING_TIME;
        let failed = records.iter().filter(|task| task.phase() == Phase::Failed);
        let mut failures = Vec::new();

        for (index, record) in failed.enumerate() {
            let key = (record.slurm_job_id, record.ended_at);
            let mut cause = self.causes.get(&key).cloned();

            if cause.is_none()
                && index < MAX_DIAGNOSED_TASKS
                && Instant::now() < deadline
                && let Some(task) = visible_task(array, record)
            {
                cause = diagnose::cause_of(app, &task).await;
                if let Some(cause) = &cause
                    && diagnose::has_settled(record)
                {
                    self.causes.insert(key, cause.clone());
                }
            }

            add_failure(&mut failures, record, cause);
        }
        failures
    }
}

/// One task as a job of its own, if the array's viewer may see it.
fn visible_task(array: &FoundJob, record: &Job) -> Option<FoundJob> {
    let task = array.cluster.shown(&array.person, record.clone())?;
    Some(FoundJob::new(&array.cluster, &array.person, task))
}

/// Adds a task to the group of those that failed in the same way, or starts a new group.
fn add_failure(groups: &mut Vec<TaskFailure>, job: &Job, diagnosis: Option<Diagnosis>) {
    let Some(task) = job.id.task else { return };

    let failure = match diagnosis {
        Some(Diagnosis { cause, summary, log_line, is_guess, .. }) => {
            TaskFailure { tasks: vec![task], cause: Some(cause), summary, log_line, is_guess }
        }
        None => TaskFailure {
            tasks: vec![task],
            cause: None,
            summary: job.explanation().unwrap_or_default(),
            log_line: None,
            is_guess: false,
        },
    };

    match groups.iter_mut().find(|group| are_alike(group, &failure)) {
        Some(group) => group.tasks.push(task),
        None => groups.push(failure),
    }
}

fn are_alike(left: &TaskFailure, right: &TaskFailure) -> bool {
    left.cause == right.cause
        && left.summary == right.summary
        && comparable_line(left) == comparable_line(right)
}

/// The log line without the script's path, with which a shell's message starts, and which differs
/// from task to task.
fn comparable_line(failure: &TaskFailure) -> Option<&str> {
    let line = failure.log_line.as_deref()?;
    Some(line.split_once("/slurm_script").map_or(line, |(_, message)| message))
}
