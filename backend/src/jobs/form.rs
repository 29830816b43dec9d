//! The job form.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Router,
    extract::{Query, State},
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use hpc_portal_shared::{
    cluster::{Association, Availability, Partition},
    gres,
    submission::{Draft, Problem},
    urls,
};
use serde::Deserialize;

use super::submit;
use crate::{
    app::App,
    auth::Viewer,
    cluster::ClusterUser,
    secret,
    systems::{Scheduled, store},
    web::{AppError, PostedForm, Shell, page},
};

const STARTER_SCRIPT: &str = r#"#!/bin/bash -l
echo "Job $SLURM_JOB_ID runs on $SLURM_JOB_NODELIST"
echo "CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES"

for step in $(seq 30); do
  echo "step $step of 30"
  sleep 1
done
"#;

pub fn router() -> Router<App> {
    Router::new().route("/jobs/new", get(show).post(post))
}

#[derive(Template)]
#[template(path = "jobs/new.html")]
struct Form {
    shell: Shell,
    system: Scheduled,
    systems: Vec<Scheduled>,
    draft: Draft,
    /// Makes a double click or a reload harmless.
    key: String,
    problems: Vec<Problem>,
    /// Each with its free GPUs, where it has any.
    partitions: Vec<(Partition, Option<u64>)>,
    most_gpus: u64,
    /// Absent when accounting cannot say.
    accounts: Option<Vec<Association>>,
    no_account: Option<String>,
    outage: Option<String>,
}

impl Form {
    async fn new(shell: Shell, slug: Option<&str>) -> Result<Self, AppError> {
        let app = shell.app.clone();
        let systems = Scheduled::all(&app, &store::all(&app.db).await?);
        let system =
            systems.iter().find(|system| slug.is_none_or(|slug| slug == system.slug)).cloned();
        let system = system
            .ok_or_else(|| AppError::not_found("No such system takes jobs through this portal."))?;
        let cluster = app.cluster(&system.slug)?;
        let snapshot = cluster.snapshot();
        let outage = snapshot.outage();

        let user = shell.viewer.as_ref().map(|viewer| ClusterUser::new(cluster, &viewer.person));
        let accounts = match &user {
            Some(Ok(user)) if outage.is_none() => user.associations().await.ok(),
            _ => None,
        };
        let with_free_gpus = |partition: &Partition| {
            let gpus = Availability::of(
                snapshot.nodes.iter().filter(|node| node.partitions.contains(&partition.name)),
            )
            .gpus;
            (partition.clone(), (gpus.total > 0 && outage.is_none()).then_some(gpus.free))
        };
        let most_gpus =
            snapshot.nodes.iter().map(|node| gres::total(&node.gpus)).max().unwrap_or(0);
        let options = [
            ("job-name", "my-job"),
            ("nodes", "1"),
            ("time", "0:10:00"),
            ("gpus-per-node", if most_gpus > 0 { "1" } else { "0" }),
        ];
        Ok(Self {
            shell,
            system,
            systems,
            draft: Draft {
                script: STARTER_SCRIPT.to_owned(),
                options: options.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            },
            key: secret::id(),
            problems: Vec::new(),
            partitions: snapshot.partitions.iter().map(with_free_gpus).collect(),
            most_gpus,
            accounts,
            no_account: user.and_then(Result::err).map(|error| error.message),
            outage,
        })
    }

    fn value(&self, option: &str) -> &str {
        self.draft.options.get(option).map_or("", String::as_str)
    }

    fn problem(&self, option: &str) -> Option<&str> {
        Some(
            &self
                .problems
                .iter()
                .find(|problem| problem.option.as_deref() == Some(option))?
                .message,
        )
    }
}

#[derive(Deserialize)]
struct Choice {
    system: Option<String>,
}

async fn show(shell: Shell, _: Viewer, Query(choice): Query<Choice>) -> Result<Response, AppError> {
    Ok(page(&Form::new(shell, choice.system.as_deref()).await?))
}

async fn post(
    State(app): State<App>,
    shell: Shell,
    posted: PostedForm<BTreeMap<String, String>>,
) -> Result<Response, AppError> {
    let PostedForm { verified, fields: mut options } = posted;
    let [system, key, script, _] = ["system", "key", "script", "csrf_token"]
        .map(|name| options.remove(name).unwrap_or_default());
    let draft = Draft { script, options };
    // Going back and changing the form makes a new job; sending it again unchanged does not.
    let attempt = secret::hash(format!("{key} {}", submit::fingerprint(&draft)));
    let error = match verified {
        Some(viewer) => {
            match submit::submit(&app, &viewer.person, &system, draft.clone(), Some(attempt)).await
            {
                Ok(job) => return Ok(Redirect::to(&urls::job(&system, job)).into_response()),
                Err(error) => error,
            }
        }
        None if shell.viewer.is_some() => AppError::forbidden(
            "stale_form",
            "You have signed in again since this form was opened. Check it, and submit it once more.",
        ),
        None => AppError::new(
            StatusCode::FORBIDDEN,
            "stale_form",
            "Your sign-in has ended. Sign in from another tab, then submit this form again.",
        ),
    };
    let problems = if error.problems.is_empty() {
        vec![Problem::error(error.message)]
    } else {
        error.problems
    };
    Ok((
        error.status,
        page(&Form { draft, key, problems, ..Form::new(shell, Some(&system)).await? }),
    )
        .into_response())
}
