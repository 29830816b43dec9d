//! Where a draft can come from: a past job, a file on the cluster, or nothing.

use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::text_file;
use hpc_portal_cluster::{ClusterUser, Snapshot};
use hpc_portal_shared::{
    sbatch,
    sbatch::{CommandLine, edit, values},
    submission::{Draft, Edit},
    words,
};

use super::{
    Analyst,
    find::Found,
    submit::{launcher, store},
};
use crate::{app::App, failure::Failure};

/// Each costs a look at the file system.
const MAX_PIECES_IN_A_PATH: usize = 8;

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

/// As `cd`-ing to the script and giving it to sbatch. With the draft comes what the person should know.
pub async fn of_file(
    app: &App,
    person: &Person,
    system: &str,
    path: &str,
) -> Result<(Draft, Option<String>), Failure> {
    let user = ClusterUser::new(app.cluster(system)?, person)?;
    let path = values::path_from(&user.home().await?, path.trim().trim_start_matches("~/"));
    let (directory, name) = path.rsplit_once('/').unwrap_or_default();

    let bytes = read(app, &user, &path).await?;
    let notice = bytes.contains(&b'\r').then(|| {
        format!("{path} has Windows line ends, which sbatch refuses. They are mended here, but not in the file.")
    });
    let script = named(text(&bytes, &path)?, name);
    Ok((Draft { script, directory: Some(directory.to_owned()), ..Draft::default() }, notice))
}

/// The job's draft, and what the person should know of how it was found.
pub async fn of_job(
    app: &App,
    person: &Person,
    system: &str,
    id: &str,
    with_fix: bool,
) -> Result<(Draft, Option<String>), Failure> {
    let found = Found::load(app, person, system, id).await?;
    let (mut draft, mut notice) = as_it_was(app, &found).await?;
    if let Some(task) = found.id.task {
        let alone = Edit::Set { component: 0, option: "array".to_owned(), value: task.to_string() };
        draft = edited(draft, &[alone]);
        notice = Some(format!(
            "Only task {task} will run, so SLURM_ARRAY_TASK_COUNT will be 1. {}",
            notice.unwrap_or_default()
        ));
    }

    let analysis =
        if with_fix { Analyst::default().analyse(app, &found).await } else { Default::default() };
    let Some(fix) = analysis.diagnosis.and_then(|diagnosis| diagnosis.fix) else {
        return Ok((draft, notice));
    };

    let notice = format!("This is job {id} again, {fix}. {}", notice.unwrap_or_default());
    Ok((edited(draft, &analysis.edits), Some(notice)))
}

pub(super) fn edited(draft: Draft, edits: &[Edit]) -> Draft {
    let draft = draft.folded();
    let script = edits.iter().fold(draft.script, |script, edit| edit.apply(&script));
    Draft { script, ..draft }
}

pub(super) async fn as_it_was(
    app: &App,
    found: &Found,
) -> Result<(Draft, Option<String>), Failure> {
    let user = found.owner()?;
    let job = &found.job;
    if let Some(draft) =
        store::draft_of(&app.db, &found.person.id, &found.cluster.system, job).await?
    {
        return Ok((draft, None));
    }

    let ask = async { user.slurm().await?.kept_script(job).await };
    let kept = match found.cluster.accounted(ask).await {
        // Accounting may well have the script, so it must not be called lost.
        Err(error) if error.is_outage() && job.command.is_none() => return Err(error.into()),
        kept => kept.unwrap_or_default(),
    };
    let is_whole_line_known = kept.command_line.is_some();
    let declared = &found.cluster.settings.plugin_options;
    let command_line = match (kept.command_line, &job.command) {
        (Some(line), Some(path)) => sbatch::command_line_of(declared, &line, path),
        (Some(line), None) => sbatch::command_line_on(declared, &line),
        (None, Some(command)) => script_and_arguments(&user, command).await,
        (None, None) => CommandLine::default(),
    };

    let file = job.command.as_ref().filter(|_| is_whole_line_known).or(command_line.file.as_ref());
    let (script, mut notice) = match (kept.script, file) {
        (Some(script), _) => (
            launcher::unwrap(&script).to_owned(),
            "This script is from Slurm's accounting.".to_owned(),
        ),
        (None, Some(file)) => {
            let path = values::path_from(job.working_directory.as_deref().unwrap_or("/"), file);
            (text(&read(app, &user, &path).await?, &path)?, format!("This is {path} as it is now."))
        }
        (None, None) => {
            return Err(Failure::not_found(format!(
                "The script of job {} is not known: it was not submitted here, and Slurm did not keep it.",
                found.id
            )));
        }
    };
    notice += &command_line_notice(&command_line, is_whole_line_known);

    let directory =
        job.working_directory.clone().filter(|_| !sbatch::read(&script).first().has("chdir"));
    let CommandLine { mut options, arguments, .. } = command_line;
    options.retain(|name, _| !matches!(name.as_str(), "chdir" | "job-name"));
    let script = edit::set(&script, 0, "job-name", &job.name);
    Ok((Draft { script, options, directory, arguments, force: false }, Some(notice)))
}

/// Releases that keep no command line give the arguments after the script's path, which can have spaces too.
async fn script_and_arguments(user: &ClusterUser, command: &str) -> CommandLine {
    let pieces: Vec<&str> = command.split(' ').collect();
    let mut path_length = 1;
    if pieces.len() > 1 && command.starts_with('/') {
        for length in 1..=pieces.len().min(MAX_PIECES_IN_A_PATH) {
            if user.files().regular(&pieces[..length].join(" ")).await.is_ok() {
                path_length = length;
                break;
            }
        }
    }

    let (path, arguments) = pieces.split_at(path_length);
    CommandLine {
        file: Some(path.join(" ")),
        arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
        ..CommandLine::default()
    }
}

fn command_line_notice(command_line: &CommandLine, is_whole: bool) -> String {
    let mut notice = String::new();
    if is_whole {
        notice += " The options on sbatch's command line have been written into it: check them.";
    } else if command_line.arguments.is_empty() {
        notice += " Options and arguments that were given on sbatch's command line are not in it.";
    } else {
        notice += " Options that were given on sbatch's command line are not in it.";
    }

    if !command_line.arguments.is_empty() {
        notice += " Slurm keeps no quotes, so check the arguments too.";
    }
    if !command_line.unknown.is_empty() {
        notice += &format!(" The portal cannot pass on {}.", words::listed(&command_line.unknown));
    }
    notice
}

fn named(script: String, name: &str) -> String {
    if sbatch::read(&script).first().has("job-name") {
        script
    } else {
        edit::set(&script, 0, "job-name", &hpc_portal_cluster::sftp::names::shown(name))
    }
}

async fn read(app: &App, user: &ClusterUser, path: &str) -> Result<Vec<u8>, Failure> {
    let files = user.files();
    let limit = app.config.limits.script_bytes.get().into();
    let size = files.size(path).await?;
    if size > limit {
        let message =
            format!("{path} is larger than the limit of {} for a script.", words::bytes(limit));
        return Err(Failure::new(ErrorCode::TooLarge, message));
    }
    Ok(files.read(path, 0..size).await?)
}

fn text(bytes: &[u8], path: &str) -> Result<String, Failure> {
    text_file::decode(bytes).map_err(|why| Failure::bad_request(format!("{path}: {why}.")))
}
