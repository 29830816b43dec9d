//! Where a draft can come from: a past job, a file on the cluster, or nothing.

use axum::http::StatusCode;
use hpc_portal_shared::{
    sbatch::{self, edit, values},
    submission::Draft,
    words,
};

use super::{Analyst, find::Found, submit::store};
use crate::{
    app::App,
    auth::Person,
    cluster::{ClusterUser, Snapshot},
    text_file,
    web::AppError,
};

const STARTER: &str = r#"#!/bin/bash
#SBATCH --job-name=my-job
#SBATCH --time=0:10:00
#SBATCH --nodes=1

echo "Job $SLURM_JOB_ID runs on $SLURM_JOB_NODELIST"
for step in $(seq 30); do
  echo "step $step of 30"
  sleep 1
done
"#;

pub fn starter(snapshot: &Snapshot) -> Draft {
    let script = match snapshot.nodes.iter().any(|node| !node.gpus.is_empty()) {
        true => edit::set(STARTER, 0, "gpus-per-node", "1")
            .replace("for step", "echo \"CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES\"\nfor step"),
        false => STARTER.to_owned(),
    };
    Draft { script, ..Draft::default() }
}

/// As `cd`-ing to the script and giving it to sbatch.
pub async fn of_file(
    app: &App,
    person: &Person,
    system: &str,
    path: &str,
) -> Result<Draft, AppError> {
    let user = ClusterUser::new(app.cluster(system)?, person)?;
    let path = values::path_from(&user.home().await?, path.trim().trim_start_matches("~/"));
    let (directory, name) = path.rsplit_once('/').unwrap_or_default();
    let script = named(read(app, &user, &path).await?, name);
    Ok(Draft { script, directory: Some(directory.to_owned()), ..Draft::default() })
}

/// The job's draft, and what the person should know of how it was found.
pub async fn of_job(
    app: &App,
    person: &Person,
    system: &str,
    id: &str,
    with_fix: bool,
) -> Result<(Draft, Option<String>), AppError> {
    let found = Found::load(app, person, system, id).await?;
    let (draft, notice) = as_it_was(app, person, &found).await?;
    let analysis =
        if with_fix { Analyst::default().analyse(app, &found).await } else { Default::default() };
    let Some(fix) = analysis.diagnosis.and_then(|it| it.fix) else { return Ok((draft, notice)) };
    let draft = draft.folded();
    let script = analysis.edits.iter().fold(draft.script, |script, edit| edit.apply(&script));
    Ok((
        Draft { script, ..draft },
        Some(format!("This is job {id} again, {fix}. {}", notice.unwrap_or_default())),
    ))
}

pub(super) async fn as_it_was(
    app: &App,
    person: &Person,
    found: &Found,
) -> Result<(Draft, Option<String>), AppError> {
    let (system, id) = (&found.cluster.system, found.id);
    let (user, job) = (found.owner()?, &found.job);
    if let Some(draft) = store::draft_of(&app.db, &person.id, system, job).await? {
        return Ok((draft, None));
    }
    let kept = found
        .cluster
        .accounted(async { user.slurm().await?.kept_script(job).await })
        .await
        .unwrap_or_default();
    let command_line = kept.command_line.as_deref().map(sbatch::command_line).unwrap_or_default();
    let (script, mut notice) = match (
        kept.script,
        job.command.as_ref().or(command_line.file.as_ref()),
    ) {
        (Some(script), _) => (script, "This script is from Slurm's accounting.".to_owned()),
        (None, Some(file)) => {
            let path = values::path_from(job.working_directory.as_deref().unwrap_or("/"), file);
            (read(app, &user, &path).await?, format!("This is {path} as it is now."))
        }
        (None, None) => {
            return Err(AppError::not_found(format!(
                "The script of job {id} is not known: it was not submitted here, and Slurm did not keep it."
            )));
        }
    };
    notice += match kept.command_line {
        Some(_) => " The options on sbatch's command line have been written into it: check them.",
        None => " Options that were given on sbatch's command line are not in it.",
    };
    let directory =
        job.working_directory.clone().filter(|_| !sbatch::read(&script).first().has("chdir"));
    let mut options = command_line.options;
    options.retain(|name, _| !matches!(name.as_str(), "chdir" | "job-name"));
    Ok((
        Draft { script: edit::set(&script, 0, "job-name", &job.name), options, directory },
        Some(notice),
    ))
}

fn named(script: String, name: &str) -> String {
    if sbatch::read(&script).first().has("job-name") {
        script
    } else {
        edit::set(&script, 0, "job-name", &crate::cluster::sftp::names::shown(name))
    }
}

async fn read(app: &App, user: &ClusterUser, path: &str) -> Result<String, AppError> {
    let (files, limit) = (user.files(), app.config.limits.script_bytes.get().into());
    let size = files.size(path).await?;
    if size > limit {
        let message =
            format!("{path} is larger than the limit of {} for a script.", words::bytes(limit));
        return Err(AppError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message));
    }
    text_file::decode(&files.read(path, 0..size).await?)
        .map_err(|why| AppError::bad_request(format!("{path}: {why}.")))
}
