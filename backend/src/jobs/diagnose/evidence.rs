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
    jobs::{find::Found, log_part, log_part::Part, sources},
};

const READ_BYTES: u64 = 256 << 10;
/// Slurm ends the steps that outlast a script with these.
const SLURMS_SIGNALS: [u32; 2] = [9, 15];

pub(super) struct Evidence {
    pub steps: Vec<Step>,
    /// Accounting did not answer, so `steps` is empty whatever the job did.
    pub are_steps_unread: bool,
    /// As it was submitted. Not read for a job that ended well and has a file of its own.
    pub draft: Option<Draft>,
    pub parts: Vec<Part>,
    pub clue: Option<Clue>,
    /// Why the output could not be read.
    pub unread: Option<FileError>,
    /// An output file that the owner cannot write now.
    pub unwritable: Option<Unwritable>,
    /// The file of `--input`, if it is not there now.
    pub missing_input: Option<String>,
}

#[derive(Clone)]
pub(super) struct Unwritable {
    pub path: String,
    pub is_folder: bool,
}

impl Evidence {
    pub async fn gather(app: &App, found: &Found, owner: &ClusterUser) -> Self {
        let job = &found.job;
        let may_share = log_part::paths(job).any(|path| log_part::can_be_shared(job, &path));
        let steps = owner.steps(job).await;
        let mut evidence = Self {
            are_steps_unread: steps.is_none(),
            steps: steps.unwrap_or_default(),
            draft: None,
            parts: Vec::new(),
            clue: None,
            unread: None,
            unwritable: None,
            missing_input: None,
        };
        if job.phase() == Phase::Failed || may_share {
            evidence.draft = sources::as_it_was(app, found).await.ok().map(|(draft, _)| draft);
        }

        // Only the first component runs the script.
        if job.component.is_none_or(|component| component.offset == 0) {
            evidence.read_output(app, found, owner).await;
        }
        if job.phase() == Phase::Failed {
            evidence.missing_input = evidence.find_missing_input(job, owner).await;
        }
        evidence
    }

    async fn find_missing_input(&self, job: &Job, owner: &ClusterUser) -> Option<String> {
        let name = self.option("input").filter(|name| !name.eq_ignore_ascii_case("none"))?;
        let path = values::path_from(job.working_directory.as_deref()?, &job.fill_in(&name)?);
        matches!(owner.files().stat(&path).await, Err(FileError::Missing(_))).then_some(path)
    }

    async fn read_output(&mut self, app: &App, found: &Found, owner: &ClusterUser) {
        let job = &found.job;
        let files = owner.files();
        let appends = self.option("open-mode").is_some_and(|mode| mode.starts_with(['a', 'A']));

        let mut texts: Vec<String> = Vec::new();
        for path in log_part::paths(job) {
            let read = async {
                let part = log_part::find(&app.db, found, owner, &path, appends).await?;
                Ok((end_of(&files, &part).await?, part))
            };
            match read.await {
                Ok((text, part)) => {
                    texts.push(text);
                    self.parts.push(part);
                }
                Err(FileError::NotAFile(_)) => {}
                Err(error) => self.unread = Some(error),
            }
            if job.phase() == Phase::Failed && self.unwritable.is_none() {
                self.unwritable = unwritable(&files, path).await;
            }
        }

        let has_failed = job.phase() != Phase::Succeeded || self.failed_step(job).is_some();
        let read = if has_failed { failure::read } else { failure::passed_over };
        // A long log takes a while, and standard error says more than standard output.
        let clue = workers::run(|| {
            let mut clues: Vec<Clue> = texts.iter().filter_map(|text| read(text)).collect();
            let best = clues.iter().position(|clue| clue.cause.is_some()).unwrap_or(0);
            (best < clues.len()).then(|| clues.swap_remove(best))
        });
        self.clue = clue.await;

        if let Some(step) = self.failed_step(job)
            && let Some(Clue { line, cause: None, .. }) = &self.clue
            && let Some(clue) = failure::complaint_of(&step.name, line)
        {
            self.clue = Some(clue);
        }
    }

    /// The first step that failed. The script's own counts only if no other did.
    pub fn failed_step(&self, job: &Job) -> Option<&Step> {
        let has_failed = |step: &&Step| match step.state.as_str() {
            "COMPLETED" | "RUNNING" => false,
            "CANCELLED" if job.phase() == Phase::Succeeded => {
                step.signal.is_some_and(|signal| !SLURMS_SIGNALS.contains(&signal))
            }
            _ => step.id != "extern",
        };
        self.steps.iter().filter(has_failed).min_by_key(|step| step.id.parse().unwrap_or(u32::MAX))
    }

    /// The signal that the script asks for ahead of its time limit.
    pub fn warning_signal(&self) -> Option<values::Signal> {
        values::signal(&self.option("signal")?)
    }

    fn option(&self, name: &str) -> Option<String> {
        let reading = self.draft.as_ref()?.read();
        reading.first().get(name).map(str::to_owned)
    }

    /// Whether all of the job's own output was there to be read.
    pub fn is_whole(&self) -> bool {
        self.unread.is_none() && self.parts.iter().all(|part| part.range.is_some())
    }
}

async fn end_of(files: &Files, part: &Part) -> Result<String, FileError> {
    let Some(range) = &part.range else { return Ok(String::new()) };
    let start = range.end.saturating_sub(READ_BYTES).max(range.start);
    let bytes = files.read(&part.path, start..range.end).await?;
    Ok(terminal::plain_text(&String::from_utf8_lossy(&bytes)))
}

async fn unwritable(files: &Files, path: String) -> Option<Unwritable> {
    let found = files.stat(&path).await;
    let is_folder = path.ends_with('/') || found.as_ref().is_ok_and(|file| file.is_folder());
    let is_writable = match found {
        _ if is_folder => Ok(false),
        Ok(_) => files.can_overwrite(&path).await,
        Err(FileError::Missing(_)) => {
            files.can_create_in(path.rsplit_once('/').map_or("/", |(folder, _)| folder)).await
        }
        Err(error) => Err(error),
    };

    let is_refused = matches!(
        is_writable,
        Ok(false) | Err(FileError::Missing(_) | FileError::Denied(_) | FileError::NotWritable(_))
    );
    is_refused.then_some(Unwritable { path, is_folder })
}
