//! The forms that cancel, hold, release and shorten jobs.

use axum::{
    extract::{Path, State},
    http::Uri,
};
use hpc_portal_shared::{job::JobId, names::SystemName, urls, words};
use hpc_portal_slurm::Change;
use serde::Deserialize;

use crate::{
    app::App,
    failure::Failure,
    jobs::{control, control::Action},
    web::{AppError, Done, VerifiedForm, done},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ActionForm {
    /// The new time limit of a job that is shortened.
    time: String,
    dependency: String,
    /// One task of the array whose page this is.
    task: String,
    /// `array` when the action is for the whole array of the task whose page this is.
    scope: String,
}

pub(super) async fn act_on_job(
    State(app): State<App>,
    Path((system, written_id, action)): Path<(SystemName, String, String)>,
    VerifiedForm(viewer, form): VerifiedForm<ActionForm>,
) -> Result<Done, AppError> {
    let id: JobId = written_id.parse().map_err(Failure::not_found)?;
    if action == "after" {
        Box::pin(control::change_dependency(
            &app,
            &viewer.person,
            &system,
            &written_id,
            &form.dependency,
        ))
        .await?;
        return Ok(done(urls::job(&system, id), format!("Job {id} has its new dependency.")));
    }
    let action = parse_action(&action, &form)?;

    let task = form.task.trim();
    let target = if form.scope == "array" {
        id.job.to_string()
    } else if task.is_empty() {
        written_id
    } else {
        format!("{}_{task}", id.job)
    };

    control::perform(&app, &viewer.person, &system, &target, action).await?;

    let outcome = match action {
        Action::Cancel => "is cancelled",
        Action::Change(Change::Hold) => "is held",
        Action::Change(Change::Release) => "is released",
        Action::Change(Change::TimeLimit(limit)) => &format!("has its new time limit: {limit}"),
    };
    Ok(done(urls::job(&system, id), format!("Job {target} {outcome}.")))
}

fn parse_action(name: &str, form: &ActionForm) -> Result<Action, Failure> {
    match name {
        "cancel" => Ok(Action::Cancel),
        "hold" => Ok(Action::Change(Change::Hold)),
        "release" => Ok(Action::Change(Change::Release)),
        "shorten" => match form.time.trim().parse() {
            Ok(limit) => Ok(Action::Change(Change::TimeLimit(limit))),
            Err(why) => Err(Failure::bad_request(why).at("time")),
        },
        _ => Err(Failure::not_found("There is nothing at this address.")),
    }
}

/// Cancels the jobs that are ticked in a list. Each `job` field is `SYSTEM/ID`.
pub(super) async fn cancel_ticked(
    State(app): State<App>,
    VerifiedForm(viewer, fields): VerifiedForm<Vec<(String, String)>>,
) -> Result<Done, AppError> {
    let jobs: Vec<(SystemName, &str)> = fields
        .iter()
        .filter(|(name, _)| name == "job")
        .filter_map(|(_, job)| job.split_once('/'))
        .map(|(system, id)| (SystemName::new(system), id))
        .collect();
    if jobs.is_empty() {
        return Err(Failure::bad_request("Tick the jobs that you want to cancel.").into());
    }

    control::cancel_all(&app, &viewer.person, &jobs).await?;

    let count = words::count(jobs.len() as u64, "job");
    Ok(done(list_url(&fields), format!("Cancelled {count}.")))
}

/// My jobs, with the filters of the list that the form was in.
fn list_url(fields: &[(String, String)]) -> String {
    let list = fields.iter().find(|(name, _)| name == "list");
    let uri = list.and_then(|(_, url)| url.parse::<Uri>().ok());

    match uri.as_ref().and_then(Uri::query) {
        Some(query) => format!("/jobs?{query}"),
        None => "/jobs".to_owned(),
    }
}
