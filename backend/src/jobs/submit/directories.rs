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

use super::launch;

pub async fn check(
    user: &ClusterUser,
    draft: &Draft,
    options: &Options,
    version: Option<Version>,
) -> Vec<Problem> {
    let found = match launch::directory(user, draft).await {
        Ok(from) => look(user, options, &options.working_directory(&from), version)
            .await
            // The nodes may have other file systems than the host that the portal reaches.
            .map(|problems| problems.into_iter().map(Problem::forceable).collect())
            .map_err(|why| why.to_string()),
        Err(error) if !error.problems.is_empty() => Ok(error.problems),
        Err(error) => Err(error.message),
    };
    let mut problems = found.unwrap_or_else(|why| {
        vec![Problem::warning(format!("The job's directories are not checked. {why}"))]
    });
    // An earlier job may yet make them.
    if options.has("dependency") || user.cluster.settings.checks_only_warn {
        problems.iter_mut().for_each(|problem| problem.severity = Severity::Warning);
    }
    problems
}

async fn look(
    user: &ClusterUser,
    options: &Options,
    directory: &str,
    version: Option<Version>,
) -> Result<Vec<Problem>, FileError> {
    let files = user.files();
    let chdir = options.blame(&["chdir"]);
    match files.require_directory(directory).await {
        Err(FileError::Missing(_)) => {
            return Ok(vec![missing(&chdir, "The working directory", directory)]);
        }
        Err(FileError::Denied(_) | FileError::NotAFile(_)) => {
            return Ok(vec![
                chdir.error(format!("{directory} is not a directory that you may enter.")),
            ]);
        }
        other => other?,
    }

    let job = Job {
        name: options.job_name().to_owned(),
        user: user.name.clone().into(),
        ..Job::default()
    };
    let mut problems: Vec<Problem> = Vec::new();
    let mut seen: Vec<String> = Vec::new();
    for setting in
        [Some(options.blame(&["output"])), options.setting("error").cloned()].into_iter().flatten()
    {
        let pattern = if setting.value.is_empty() { "slurm-%j.out" } else { &setting.value };
        let path = values::path_from(
            directory,
            &job.fill_in(pattern).unwrap_or_else(|| pattern.to_owned()),
        );
        let setting = if setting.value.is_empty() { &chdir } else { &setting };
        if !path.starts_with("/dev/") && !seen.iter().any(|it| it == parent(&path)) {
            seen.push(parent(&path).to_owned());
            problems.extend(output(&files, setting, &path, directory, version).await?);
        }
    }
    problems.extend(input(&files, options, &job, directory).await?);
    if problems.is_empty()
        && !seen.iter().any(|it| it == directory)
        && !files.can_create_in(directory).await?
    {
        problems.push(
            chdir.warning(format!("You cannot write in the working directory, {directory}.")),
        );
    }
    Ok(problems)
}

async fn input(
    files: &Files,
    options: &Options,
    job: &Job,
    directory: &str,
) -> Result<Option<Problem>, FileError> {
    // A name with the job's id or a task's index in it is not known yet.
    let is_known = |setting: &&Setting| !setting.value.replace("%x", "").contains('%');
    let Some(setting) = options.setting("input").filter(is_known) else { return Ok(None) };
    let Some(name) = job.fill_in(&setting.value).filter(|name| !name.eq_ignore_ascii_case("none"))
    else {
        return Ok(None);
    };

    let path = values::path_from(directory, &name);
    match files.stat(&path).await {
        // An earlier job may yet write it.
        Err(FileError::Missing(_)) => Ok(Some(setting.warning(format!(
            "The input file {path} does not exist. If it is still missing when the job starts, the job fails with no output."
        )))),
        other => other.map(|_| None),
    }
}

async fn output(
    files: &Files,
    setting: &Setting,
    path: &str,
    known_directory: &str,
    version: Option<Version>,
) -> Result<Option<Problem>, FileError> {
    let refusal = |place: &str| {
        Some(setting.error(format!(
            "You cannot write to {place}, so the job would fail at once, with no output. Check its permissions and your quota."
        )))
    };
    if path.ends_with('/') || files.stat(path).await.is_ok_and(|found| found.is_folder()) {
        let file = format!("{}/slurm-%j.out", setting.value.trim_end_matches('/'));
        let problem = setting.error(format!(
            "{path} is a folder, so the job would fail at once. --{} needs the name of a file.",
            setting.name
        ));
        return Ok(Some(problem.with_fix(format!("Use {file}"), setting.change_to(&file))));
    }

    match files.can_overwrite(path).await {
        Ok(true) => return Ok(None),
        Ok(false) => return Ok(refusal(path)),
        Err(FileError::Missing(_)) => {}
        Err(error) => return Err(error),
    }
    let wanted = parent(path);
    let mut nearest = parent(path);
    while !["/", known_directory].contains(&nearest)
        && matches!(files.require_directory(nearest).await, Err(FileError::Missing(_)))
    {
        nearest = parent(nearest);
    }
    Ok(match files.can_create_in(nearest).await? {
        false => refusal(nearest),
        true if nearest == wanted => None,
        true if version.is_none_or(Version::makes_output_directories) => Some(setting.warning(
            format!("The output directory {wanted} does not exist yet. Slurm will make it."),
        )),
        true => Some(missing(setting, "The output directory", wanted)),
    })
}

fn missing(setting: &Setting, what: &str, path: &str) -> Problem {
    let problem = setting.error(format!("{what} {path} does not exist, so the job would fail."));
    match path.contains(['~', '$'])
        || setting.value.rsplit_once('/').is_some_and(|(folder, _)| folder.contains('%'))
    {
        true => problem,
        false => problem.with_fix("Make it", Edit::MakeDirectory { path: path.to_owned() }),
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/')
        .map(|(parent, _)| parent)
        .filter(|parent| !parent.is_empty())
        .unwrap_or("/")
}
