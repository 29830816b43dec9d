//! What can be learnt about a job that has ended: from its steps, its script and its output.

use hpc_portal_base::workers;
use hpc_portal_cluster::{
    ClusterUser,
    sftp::{FileError, Files},
};
use hpc_portal_formats::{failure, failure::Clue};
use hpc_portal_shared::{
    job::{Job, Phase, Step},
    sbatch::values,
    submission::Draft,
    terminal,
};

use crate::{
    app::App,
    jobs::{drafts, find::FoundJob, log_part, log_part::Part},
};

/// How much of the end of an output file is searched for a clue.
const MAX_READ_BYTES: u64 = 256 << 10;
/// Slurm ends the steps that outlast a script with these signals.
const CLEANUP_SIGNALS: [u32; 2] = [9, 15];

pub(super) struct Evidence {
    pub steps: Vec<Step>,
    /// Whether accounting did not answer, so that `steps` is empty whatever the job did.
    pub are_steps_unread: bool,
    /// The job as it was submitted. It is not read for a job that ended well and has a file of its
    /// own.
    pub draft: Option<Draft>,
    pub parts: Vec<Part>,
    pub clue: Option<Clue>,
    /// Why the output could not be read.
    pub read_error: Option<FileError>,
    /// An output file that the owner cannot write now.
    pub unwritable: Option<UnwritableOutput>,
    /// The file of `--input`, if it is not there now.
    pub missing_input: Option<String>,
}

#[derive(Clone)]
pub(super) struct UnwritableOutput {
    pub path: String,
    pub is_folder: bool,
}

impl Evidence {
    pub async fn gather(app: &App, found: &FoundJob, owner: &ClusterUser) -> Self {
        let job = &found.job;
        let steps = owner.steps(job).await;
        let mut evidence = Self {
            are_steps_unread: steps.is_none(),
            steps: steps.unwrap_or_default(),
            draft: None,
            parts: Vec::new(),
            clue: None,
            read_error: None,
            unwritable: None,
            missing_input: None,
        };

        if job.phase() == Phase::Failed || log_part::has_shared_output(job) {
            evidence.draft = drafts::as_submitted(app, found).await.ok().map(|opened| opened.draft);
        }

        // Only the first component runs the script.
        if job.component.is_none_or(|component| component.offset == 0) {
            let logs = evidence.read_logs(app, found, owner).await;
            evidence.clue = evidence.find_clue(job, &logs).await;
        }

        if job.phase() == Phase::Failed {
            evidence.missing_input = evidence.find_missing_input(job, owner).await;
        }
        evidence
    }

    /// The first step that failed. The script's own counts only if no other did.
    pub fn failed_step(&self, job: &Job) -> Option<&Step> {
        let failed = self.steps.iter().filter(|step| has_failed(step, job));
        failed.min_by_key(|step| step.id.parse().unwrap_or(u32::MAX))
    }

    /// The signal that the script asks for ahead of its time limit.
    pub fn warning_signal(&self) -> Option<values::Signal> {
        values::signal(&self.sbatch_option("signal")?)
    }

    /// Whether all of the job's own output was there to be read.
    pub fn has_whole_output(&self) -> bool {
        self.read_error.is_none() && self.parts.iter().all(|part| part.range.is_some())
    }

    /// Gives the end of the job's part of each output file, and notes what it learns of the files.
    async fn read_logs(&mut self, app: &App, found: &FoundJob, owner: &ClusterUser) -> Vec<String> {
        let job = &found.job;
        let files = owner.files();
        let appends =
            self.sbatch_option("open-mode").is_some_and(|mode| mode.starts_with(['a', 'A']));

        let mut logs = Vec::new();
        for path in log_part::output_paths(job) {
            let read = async {
                let part = log_part::find(&app.db, found, owner, &path, appends).await?;
                Ok((read_end(&files, &part).await?, part))
            };
            match read.await {
                Ok((log, part)) => {
                    logs.push(log);
                    self.parts.push(part);
                }
                Err(FileError::NotAFile(_)) => {}
                Err(error) => self.read_error = Some(error),
            }

            if job.phase() == Phase::Failed && self.unwritable.is_none() {
                self.unwritable = check_writable(&files, path).await;
            }
        }
        logs
    }

    /// The line of the logs that says most about the failure.
    async fn find_clue(&self, job: &Job, logs: &[String]) -> Option<Clue> {
        let failed_step = self.failed_step(job);
        let has_failed = job.phase() != Phase::Succeeded || failed_step.is_some();
        let search = if has_failed { failure::read } else { failure::passed_over };

        // A long log takes a while, and standard error says more than standard output.
        let clue = workers::run(|| {
            let clues: Vec<Clue> = logs.iter().filter_map(|log| search(log)).collect();
            let best = clues.iter().position(|clue| clue.cause.is_some()).unwrap_or(0);
            clues.into_iter().nth(best)
        });
        let clue = clue.await?;

        if clue.cause.is_none()
            && let Some(step) = failed_step
            && let Some(complaint) = failure::complaint_of(&step.name, &clue.line)
        {
            return Some(complaint);
        }
        Some(clue)
    }

    async fn find_missing_input(&self, job: &Job, owner: &ClusterUser) -> Option<String> {
        let name = self.sbatch_option("input")?;
        if name.eq_ignore_ascii_case("none") {
            return None;
        }

        let path = values::path_from(job.working_directory.as_deref()?, &job.fill_in(&name)?);
        let is_missing = matches!(owner.files().stat(&path).await, Err(FileError::Missing(_)));
        is_missing.then_some(path)
    }

    fn sbatch_option(&self, name: &str) -> Option<String> {
        let reading = self.draft.as_ref()?.read();
        reading.first().get(name).map(str::to_owned)
    }
}

fn has_failed(step: &Step, job: &Job) -> bool {
    match step.state.as_str() {
        "COMPLETED" | "RUNNING" => false,
        "CANCELLED" if job.phase() == Phase::Succeeded => {
            step.signal.is_some_and(|signal| !CLEANUP_SIGNALS.contains(&signal))
        }
        _ => step.id != "extern",
    }
}

/// The end of the part, as plain text. It is empty where the job's own lines are not known.
async fn read_end(files: &Files, part: &Part) -> Result<String, FileError> {
    let Some(range) = &part.range else { return Ok(String::new()) };

    let start = range.end.saturating_sub(MAX_READ_BYTES).max(range.start);
    let bytes = files.read(&part.path, start..range.end).await?;
    Ok(terminal::plain_text(&String::from_utf8_lossy(&bytes)))
}

/// What is in the way if the owner cannot write a file at `path`.
async fn check_writable(files: &Files, path: String) -> Option<UnwritableOutput> {
    let entry = files.stat(&path).await;
    if path.ends_with('/') || entry.as_ref().is_ok_and(|entry| entry.is_folder()) {
        return Some(UnwritableOutput { path, is_folder: true });
    }

    let is_writable = match entry {
        Ok(_) => files.can_overwrite(&path).await,
        Err(FileError::Missing(_)) => {
            let folder = path.rsplit_once('/').map_or("/", |(folder, _)| folder);
            files.can_create_in(folder).await
        }
        Err(error) => Err(error),
    };

    let is_refused = matches!(
        is_writable,
        Ok(false) | Err(FileError::Missing(_) | FileError::Denied(_) | FileError::NotWritable(_))
    );
    is_refused.then_some(UnwritableOutput { path, is_folder: false })
}
