//! Can the job start where it asks to, and write its output? If not, it fails without a log.

use hpc_portal_cluster::{
    ClusterUser,
    sftp::{FileError, Files},
};
use hpc_portal_shared::{
    job::Job,
    sbatch::{Options, Setting, values},
    submission::{Draft, Edit, Problem, Severity},
};
use hpc_portal_slurm::Version;

use crate::jobs::launch;

const DEFAULT_OUTPUT: &str = "slurm-%j.out";

pub async fn check(
    user: &ClusterUser,
    draft: &Draft,
    options: &Options,
    version: Option<Version>,
) -> Vec<Problem> {
    let mut problems = match launch::directory(user, draft).await {
        Ok(submit_directory) => {
            let directory = options.working_directory(&submit_directory);
            match check_paths(user, options, &directory, version).await {
                // The nodes may have other file systems than the host that the portal reaches.
                Ok(problems) => problems.into_iter().map(Problem::forceable).collect(),
                Err(error) => vec![not_checked(&error.to_string())],
            }
        }
        Err(error) if error.problems.is_empty() => vec![not_checked(&error.message)],
        Err(error) => error.problems,
    };

    // An earlier job may yet make the directories.
    if options.has("dependency") || user.cluster.settings.checks_only_warn {
        for problem in &mut problems {
            problem.severity = Severity::Warning;
        }
    }
    problems
}

fn not_checked(why: &str) -> Problem {
    Problem::warning(format!("The job's directories are not checked. {why}"))
}

/// Checks the working directory, and then the output and input files.
async fn check_paths(
    user: &ClusterUser,
    options: &Options,
    directory: &str,
    version: Option<Version>,
) -> Result<Vec<Problem>, FileError> {
    let files = user.files();
    let chdir = options.blame(&["chdir"]);
    if let Some(problem) = check_working_directory(&files, &chdir, directory).await? {
        return Ok(vec![problem]);
    }

    let job = Job {
        name: options.job_name().to_owned(),
        user: user.name.clone().into(),
        ..Job::default()
    };
    let mut problems = Vec::new();

    let outputs = outputs_to_check(options, &job, directory);
    for (setting, path) in &outputs {
        problems.extend(check_output(&files, setting, path, directory, version).await?);
    }
    problems.extend(check_input(&files, options, &job, directory).await?);

    let is_directory_checked = outputs.iter().any(|(_, path)| parent(path) == directory);
    if problems.is_empty() && !is_directory_checked && !files.can_create_in(directory).await? {
        let message = format!("You cannot write in the working directory, {directory}.");
        problems.push(chdir.warning(message));
    }
    Ok(problems)
}

async fn check_working_directory(
    files: &Files,
    chdir: &Setting,
    directory: &str,
) -> Result<Option<Problem>, FileError> {
    match files.require_directory(directory).await {
        Ok(()) => Ok(None),
        Err(FileError::Missing(_)) => {
            Ok(Some(missing_directory(chdir, "The working directory", directory)))
        }
        Err(FileError::Denied(_) | FileError::NotAFile(_)) => {
            Ok(Some(chdir.error(format!("{directory} is not a directory that you may enter."))))
        }
        Err(error) => Err(error),
    }
}

/// The paths of the job's output files, one for each folder, each with the setting to blame for it.
fn outputs_to_check(options: &Options, job: &Job, directory: &str) -> Vec<(Setting, String)> {
    let mut settings = vec![options.blame(&["output"])];
    settings.extend(options.setting("error").cloned());

    let mut outputs: Vec<(Setting, String)> = Vec::new();
    for setting in settings {
        let is_default = setting.value.is_empty();
        let pattern = if is_default { DEFAULT_OUTPUT } else { &setting.value };
        let name = job.fill_in(pattern).unwrap_or_else(|| pattern.to_owned());
        let path = values::path_from(directory, &name);

        let is_folder_listed = outputs.iter().any(|(_, other)| parent(other) == parent(&path));
        if path.starts_with("/dev/") || is_folder_listed {
            continue;
        }

        let blamed = if is_default { options.blame(&["chdir"]) } else { setting };
        outputs.push((blamed, path));
    }
    outputs
}

async fn check_input(
    files: &Files,
    options: &Options,
    job: &Job,
    directory: &str,
) -> Result<Option<Problem>, FileError> {
    let Some(setting) = options.setting("input") else { return Ok(None) };

    // A name with the job's id or a task's index in it is not known yet.
    if setting.value.replace("%x", "").contains('%') {
        return Ok(None);
    }
    let Some(name) = job.fill_in(&setting.value) else { return Ok(None) };
    if name.eq_ignore_ascii_case("none") {
        return Ok(None);
    }

    let path = values::path_from(directory, &name);
    match files.stat(&path).await {
        Ok(_) => Ok(None),
        // An earlier job may yet write it.
        Err(FileError::Missing(_)) => Ok(Some(setting.warning(format!(
            "The input file {path} does not exist. If it is still missing when the job starts, the job fails with no output."
        )))),
        Err(error) => Err(error),
    }
}

async fn check_output(
    files: &Files,
    setting: &Setting,
    path: &str,
    working_directory: &str,
    version: Option<Version>,
) -> Result<Option<Problem>, FileError> {
    if path.ends_with('/') || files.stat(path).await.is_ok_and(|entry| entry.is_folder()) {
        return Ok(Some(output_is_folder(setting, path)));
    }

    match files.can_overwrite(path).await {
        Ok(true) => return Ok(None),
        Ok(false) => return Ok(Some(not_writable(setting, path))),
        Err(FileError::Missing(_)) => {}
        Err(error) => return Err(error),
    }

    let folder = parent(path);
    let existing = nearest_existing(files, folder, working_directory).await;
    if !files.can_create_in(existing).await? {
        return Ok(Some(not_writable(setting, existing)));
    }
    if existing == folder {
        return Ok(None);
    }

    if version.is_none_or(Version::makes_output_directories) {
        let message =
            format!("The output directory {folder} does not exist yet. Slurm will make it.");
        return Ok(Some(setting.warning(message)));
    }
    Ok(Some(missing_directory(setting, "The output directory", folder)))
}

/// The folder itself or the nearest above it that exists. The working directory is known to.
async fn nearest_existing<'a>(files: &Files, folder: &'a str, working_directory: &str) -> &'a str {
    let mut nearest = folder;

    while !["/", working_directory].contains(&nearest)
        && matches!(files.require_directory(nearest).await, Err(FileError::Missing(_)))
    {
        nearest = parent(nearest);
    }
    nearest
}

fn output_is_folder(setting: &Setting, path: &str) -> Problem {
    let problem = setting.error(format!(
        "{path} is a folder, so the job would fail at once. --{} needs the name of a file.",
        setting.name
    ));
    let file = format!("{}/{DEFAULT_OUTPUT}", setting.value.trim_end_matches('/'));

    problem.with_fix(format!("Use {file}"), setting.change_to(&file))
}

fn not_writable(setting: &Setting, path: &str) -> Problem {
    setting.error(format!(
        "You cannot write to {path}, so the job would fail at once, with no output. Check its permissions and your quota."
    ))
}

/// An error for a directory that does not exist, with an offer to make it if its name is literal.
fn missing_directory(setting: &Setting, what: &str, path: &str) -> Problem {
    let problem = setting.error(format!("{what} {path} does not exist, so the job would fail."));

    let has_pattern =
        setting.value.rsplit_once('/').is_some_and(|(folder, _)| folder.contains('%'));
    if has_pattern || path.contains(['~', '$']) {
        return problem;
    }
    problem.with_fix("Make it", Edit::MakeDirectory { path: path.to_owned() })
}

fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) | None => "/",
        Some((parent, _)) => parent,
    }
}
