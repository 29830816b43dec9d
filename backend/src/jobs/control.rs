//! Cancelling, holding, releasing and shortening jobs, and the forms that ask for it.

use axum::{
    Router,
    extract::{Path, State},
    routing::post,
};
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::clock;
use hpc_portal_shared::{
    job::{Job, JobId, Phase},
    submission::Problem,
    urls, words,
};
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::Change;
use serde::Deserialize;

use super::{find, find::Found};
use crate::{
    app::App,
    audit::Actor,
    failure::Failure,
    web::{AppError, Done, VerifiedForm, done},
};

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Cancel,
    Change(Change),
}

pub async fn perform(
    app: &App,
    person: &Person,
    system: &str,
    id: &str,
    action: Action,
) -> Result<(), Failure> {
    let found = Found::load(app, person, system, id).await?;
    let owner = found.owner()?;
    owner.require_controller("The job was not changed.").await?;
    let slurm = owner.slurm().await?;
    let done = match action {
        Action::Cancel => slurm.cancel(found.id).await,
        Action::Change(change) => {
            if let Some(why) = objection(&found, change) {
                return Err(Failure::refused(vec![Problem::error(why)]));
            }
            slurm.change(found.id, change).await
        }
    };
    // It was found, so it has only left the controller.
    done.map_err(|error| {
        if error == slurm::Error::UnknownJob { slurm::Error::JobFinished } else { error }
    })?;
    tracing::info!(system, user = %owner.name, job = id, ?action, "changed a job");
    let (verb, detail) = match action {
        Action::Cancel => ("cancelled", found.job.name.clone()),
        Action::Change(Change::Hold) => ("held", found.job.name.clone()),
        Action::Change(Change::Release) => ("released", found.job.name.clone()),
        Action::Change(Change::TimeLimit(limit)) => {
            ("shortened", format!("{}, to {limit}", found.job.name))
        }
    };
    // Slurm has done it, so the answer is yes in any case.
    if let Err(cause) =
        Actor::from(person).did(&app.db, verb, &format!("{system}/{}", found.id), &detail).await
    {
        tracing::error!(%cause, "cannot write the audit log");
    }
    find::latest(&found.cluster, person, found.id).await.ok();
    Ok(())
}

/// For an array, every task that the change would reach is judged.
fn objection(found: &Found, change: Change) -> Option<String> {
    let records =
        found.tasks.as_ref().map_or(std::slice::from_ref(&found.job), |tasks| tasks.records());
    let active: Vec<&Job> = records.iter().filter(|job| job.is_active()).collect();
    let first = active.first()?;
    let name = |job: &Job| match job.id.task.filter(|_| found.tasks.is_some()) {
        Some(task) => format!("Task {task}"),
        None => "The job".to_owned(),
    };

    match change {
        Change::Release => None,
        Change::Hold if active.iter().any(|job| job.phase() == Phase::Waiting) => None,
        Change::Hold if found.tasks.is_some() => {
            Some("No task waits any more, so none can be held.".to_owned())
        }
        Change::Hold => Some(format!("{} already runs, so it cannot be held.", name(first))),
        Change::TimeLimit(new) => {
            let limits = active.iter().filter_map(|job| job.time_limit);
            let raises_one = limits.clone().any(|old| new > old);
            let lowers_one = limits.clone().any(|old| new < old);
            if let Some(old) = limits.min().filter(|_| raises_one || !lowers_one) {
                return Some(format!(
                    "The time limit is {old} now. Only an administrator can raise it."
                ));
            }

            let longest = active.iter().max_by_key(|job| job.run_seconds(clock::now()))?;
            let elapsed = longest.run_seconds(clock::now());
            (new.seconds()? <= elapsed).then(|| {
                format!(
                    "{} has run for {} already, so this limit would end it at once.",
                    name(longest),
                    words::duration(elapsed)
                )
            })
        }
    }
}

pub fn router() -> Router<App> {
    Router::new()
        .route("/systems/{system}/jobs/{id}/{action}", post(one))
        .route("/jobs/cancel", post(several))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    time: String,
    /// One task of the array whose page this is.
    task: String,
    scope: String,
}

async fn one(
    State(app): State<App>,
    Path((system, id, action)): Path<(String, String, String)>,
    VerifiedForm(viewer, details): VerifiedForm<Details>,
) -> Result<Done, AppError> {
    let page: JobId = id.parse().map_err(Failure::not_found)?;
    let (action, outcome) = match action.as_str() {
        "cancel" => (Action::Cancel, "is cancelled"),
        "hold" => (Action::Change(Change::Hold), "is held"),
        "release" => (Action::Change(Change::Release), "is released"),
        "shorten" => {
            let limit = details.time.trim().parse();
            let limit = limit.map_err(|why| Failure::bad_request(why).at("time"))?;
            (Action::Change(Change::TimeLimit(limit)), "has its new time limit")
        }
        _ => return Err(Failure::not_found("There is nothing at this address.").into()),
    };
    let target = match details.task.trim() {
        _ if details.scope == "array" => page.job.to_string(),
        "" => id,
        task => format!("{}_{task}", page.job),
    };
    perform(&app, &viewer.person, &system, &target, action).await?;
    Ok(done(urls::job(&system, page), format!("Job {target} {outcome}.")))
}

/// Each `job` field is `SYSTEM/ID`.
async fn several(
    State(app): State<App>,
    VerifiedForm(viewer, fields): VerifiedForm<Vec<(String, String)>>,
) -> Result<Done, AppError> {
    let chosen: Vec<(&str, &str)> = fields
        .iter()
        .filter(|(name, _)| name == "job")
        .filter_map(|(_, job)| job.split_once('/'))
        .collect();
    if chosen.is_empty() {
        return Err(Failure::bad_request("Tick the jobs that you want to cancel.").into());
    }
    let mut refusals: Vec<Problem> = Vec::new();
    for (system, id) in &chosen {
        match perform(&app, &viewer.person, system, id, Action::Cancel).await {
            // Cancelling its array may have taken it along.
            Err(error) if error.code != ErrorCode::JobFinished => {
                refusals.push(Problem::error(format!("Job {id}: {}", error.message)))
            }
            _ => {}
        }
    }
    if refusals.is_empty() {
        let jobs = words::count(chosen.len() as u64, "job");
        return Ok(done("/jobs", format!("Cancelled {jobs}.")));
    }
    let message = format!(
        "{} of the {} could not be cancelled.",
        refusals.len(),
        words::count(chosen.len() as u64, "job")
    );
    Err(Failure { message, ..Failure::refused(refusals) }.into())
}
