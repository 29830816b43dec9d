//! A job array as a whole: all of its tasks, and why those that failed did.

mod tasks;

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use axum::{
    Json,
    extract::{Path, State},
};
use hpc_portal_shared::{
    job,
    job::{Diagnosis, Job, JobId, Phase, array},
    live::{ArrayView, TaskFailure, TasksInPhase},
    timestamp::Timestamp,
};
pub use tasks::Tasks;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Analyst, Found, api::JobPath, diagnose};
use crate::{app::App, failure::Failure, identity::Viewer, web::AppError};

/// How long one view may spend on reading failed tasks' output. The next view goes on from there.
const READING_TIME: Duration = Duration::from_secs(2);
/// Each costs a call to accounting and a read of a file.
const MAX_CAUSES: usize = 500;

/// Remembers what one viewer's stream has found out.
#[derive(Default)]
pub struct Survey {
    /// By the task's own id and its end, because a task can be requeued.
    causes: HashMap<(u32, Option<Timestamp>), Diagnosis>,
    waiting: Analyst,
}

impl Survey {
    pub async fn view(&mut self, app: &App, found: &Found, tasks: &Tasks) -> ArrayView {
        let records = tasks.records();
        let of_task = |job: &Job| {
            let job = found.cluster.shown(&found.person, job)?;
            Some(Found::of(&found.cluster, &found.person, job))
        };

        let mut waiting = records.iter().filter(|job| job.phase() == Phase::Waiting);
        let has_held_tasks =
            waiting.clone().any(|job| job.reason.as_deref() == Some("JobHeldUser"));
        let waiting = match waiting.next().and_then(of_task) {
            Some(task) => self.waiting.analyse(app, &task).await.diagnosis,
            None => None,
        };

        let mut failures = Vec::new();
        let deadline = Instant::now() + READING_TIME;
        for (place, job) in records.iter().filter(|job| job.phase() == Phase::Failed).enumerate() {
            let key = (job.slurm_job_id, job.ended_at);
            let mut cause = self.causes.get(&key).cloned();
            if cause.is_none()
                && place < MAX_CAUSES
                && Instant::now() < deadline
                && let Some(task) = of_task(job)
            {
                cause = diagnose::cause_of(app, &task).await;
                if let Some(cause) = cause.as_ref().filter(|_| diagnose::has_settled(job)) {
                    self.causes.insert(key, cause.clone());
                }
            }
            add_failure(&mut failures, job, cause);
        }

        let phases = job::tasks_by_phase(records).into_iter();
        ArrayView {
            array: found.view(),
            phases: phases
                .map(|(phase, tasks)| TasksInPhase { phase, tasks: array::list(&tasks) })
                .collect(),
            failures,
            waiting,
            has_held_tasks,
            notices: found.outage.iter().cloned().chain(tasks.notices()).collect(),
        }
    }
}

fn add_failure(failures: &mut Vec<TaskFailure>, job: &Job, diagnosis: Option<Diagnosis>) {
    let JobId { task: Some(task), .. } = job.id else { return };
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

    let is_alike = |other: &&mut TaskFailure| {
        (&other.cause, &other.summary, common_line(other))
            == (&failure.cause, &failure.summary, common_line(&failure))
    };
    match failures.iter_mut().find(is_alike) {
        Some(group) => group.tasks.push(task),
        None => failures.push(failure),
    }
}

/// A shell's message starts with the script's path, which differs from task to task.
fn common_line(failure: &TaskFailure) -> Option<&str> {
    let line = failure.log_line.as_deref()?;
    Some(line.split_once("/slurm_script").map_or(line, |(_, message)| message))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_array_tasks))
}

/// The state of every task of an array, and the cause of each that failed
#[utoipa::path(get, path = "/systems/{system}/jobs/{id}/tasks", tag = "jobs", security(("token" = [])), params(JobPath),
    responses((status = 200, description = "The array", body = ArrayView)))]
async fn get_array_tasks(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Json<ArrayView>, AppError> {
    let found = Found::load(&app, &viewer.person, &path.system, &path.id).await?;
    super::api::require_current(found.outage.clone())?;

    let no_array = || Failure::bad_request(format!("{} is not the id of a whole array.", found.id));
    let tasks = found.tasks.as_ref().ok_or_else(no_array)?;
    Ok(Json(Survey::default().view(&app, &found, tasks).await))
}
