//! Why a job failed, and what to change for the next run.

use hpc_portal_shared::{
    job::{Diagnosis, Job, Phase, Step},
    submission::Edit,
    terminal,
    units::{self, TimeLimit},
    words,
};

use super::log::{self, Clue};
use crate::{
    cluster::{ClusterUser, sftp::FileError},
    software::Catalogue,
};

const READ_BYTES: u64 = 256 << 10;
/// Slurm reports a script that it could not start as ended by this signal.
const NOT_LAUNCHED: u32 = 53;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    TimeLimit,
    HostMemory,
    GpuMemory,
    NodeFailure,
    Signal(u32),
    CommandNotFound,
    ModuleNotFound,
    NoSpace,
    OutputNotWritable,
    Preempted,
    Deadline,
    Error,
}

pub(super) struct Evidence<'a> {
    job: &'a Job,
    failed_step: Option<&'a Step>,
    clue: Option<Clue>,
    /// An output file that the owner cannot write now.
    unwritable: Option<String>,
    home: Option<String>,
    longest_time: Option<TimeLimit>,
    most_memory_mib: u64,
    software: Option<&'a Catalogue>,
}

impl<'a> Evidence<'a> {
    pub async fn gather(
        owner: &ClusterUser,
        job: &'a Job,
        steps: &'a [Step],
        software: Option<&'a Catalogue>,
    ) -> Self {
        let has_failed = |step: &&Step| {
            step.id != "extern"
                && !matches!(step.state.as_str(), "COMPLETED" | "RUNNING")
                && (job.phase() != Phase::Succeeded || step.state != "CANCELLED")
        };
        let failed_step =
            steps.iter().filter(has_failed).min_by_key(|step| step.id.parse().unwrap_or(u32::MAX));
        let (files, snapshot, mut text, mut unwritable) =
            (owner.files(), owner.cluster.snapshot(), String::new(), None);
        for path in [job.error_path(), job.output_path()]
            .into_iter()
            .flatten()
            .filter(|_| job.phase() != Phase::Succeeded || failed_step.is_some())
        {
            let is_writable = match files.size(&path).await {
                Ok(size) => {
                    let end = files
                        .read(&path, size.saturating_sub(READ_BYTES)..size)
                        .await
                        .unwrap_or_default();
                    text += &(terminal::plain_text(&String::from_utf8_lossy(&end)) + "\n");
                    files.can_overwrite(&path).await
                }
                Err(FileError::Missing(_)) => {
                    files
                        .can_create_in(
                            path.rsplit_once('/').map_or("/", |(directory, _)| directory),
                        )
                        .await
                }
                Err(error) => Err(error),
            };
            if matches!(
                is_writable,
                Ok(false)
                    | Err(FileError::Missing(_) | FileError::Denied(_) | FileError::NotWritable(_))
            ) {
                unwritable = Some(path);
            }
        }
        let is_own = |name: &String| job.partitions().any(|own| own == name);
        Self {
            job,
            failed_step,
            clue: log::first_error(&text),
            home: if unwritable.is_some() { owner.home().await.ok() } else { None },
            unwritable,
            longest_time: snapshot
                .partitions
                .iter()
                .filter(|it| is_own(&it.name))
                .filter_map(|it| it.max_time)
                .max(),
            most_memory_mib: snapshot
                .nodes
                .iter()
                .filter(|node| node.partitions.iter().any(is_own))
                .map(|node| node.memory_mib)
                .max()
                .unwrap_or(0),
            software,
        }
    }

    /// With whether it is a guess.
    fn cause(&self) -> Option<(Cause, bool)> {
        let (job, logged) =
            (self.job, self.clue.as_ref().and_then(|clue| Some((clue.cause?, !clue.is_slurms()))));
        // The reason "JobLaunchFailure" proves nothing: Slurm 22.05 gives it for every signal.
        let was_not_launched = job.signal == Some(NOT_LAUNCHED);
        let ended_at_once = job
            .started_at
            .zip(job.ended_at)
            .is_some_and(|(start, end)| end.seconds_since(start) < 10);
        Some(match job.state.as_str() {
            "TIMEOUT" => (Cause::TimeLimit, false),
            "NODE_FAIL" | "BOOT_FAIL" => (Cause::NodeFailure, false),
            "PREEMPTED" => (Cause::Preempted, false),
            "DEADLINE" => (Cause::Deadline, false),
            state
                if state == "OUT_OF_MEMORY"
                    || self.failed_step.is_some_and(|step| step.state == "OUT_OF_MEMORY") =>
            {
                (Cause::HostMemory, false)
            }
            // Without cgroups, Slurm cancels a job that is over its memory.
            _ if job.phase() == Phase::Cancelled => {
                logged.filter(|it| *it == (Cause::HostMemory, false))?
            }
            _ if job.phase() == Phase::Succeeded => {
                logged.or(Some((Cause::Error, false))).filter(|_| self.failed_step.is_some())?
            }
            _ if was_not_launched
                || (ended_at_once && self.unwritable.is_some() && self.clue.is_none()) =>
            {
                (Cause::OutputNotWritable, self.unwritable.is_none())
            }
            _ => logged.unwrap_or(match (job.signal, job.exit_code) {
                (Some(signal), _) => (Cause::Signal(signal), false),
                (_, Some(127)) => (Cause::CommandNotFound, true),
                // A shell's way to say that a signal ended its last command.
                (_, Some(code @ 129..=159)) => (Cause::Signal(code - 128), true),
                _ => (Cause::Error, false),
            }),
        })
    }

    pub fn diagnose(&self) -> Option<(Diagnosis, Vec<Edit>)> {
        let ((cause, is_guess), job) = (self.cause()?, self.job);
        let (code, summary, advice) = self.describe(cause);
        let (fix, edits) = self.fix(cause).unzip();
        let hid_it = (job.phase() == Phase::Succeeded).then(|| "The script went on after it, so Slurm counts the job as completed. With “set -e” it would have stopped.".to_owned());
        let step = self.failed_step.map(|step| {
            if step.id == step.name {
                step.id.clone()
            } else {
                format!("{} ({})", step.id, step.name)
            }
        });
        let diagnosis = Diagnosis {
            cause: code.to_owned(),
            summary,
            details: hid_it.into_iter().collect(),
            advice: Some(advice.to_owned()).filter(|it| !it.is_empty()),
            step,
            log_line: self
                .clue
                .as_ref()
                .map(|clue| clue.line.clone())
                .filter(|_| cause != Cause::OutputNotWritable),
            is_guess,
            fix,
            ..Diagnosis::default()
        };
        Some((diagnosis, edits.unwrap_or_default()))
    }

    fn describe(&self, cause: Cause) -> (&'static str, String, &'static str) {
        let (job, plain) =
            (self.job, self.job.explanation().unwrap_or_else(|| "A step failed.".to_owned()));
        match cause {
            Cause::TimeLimit => (
                "time_limit",
                job.time_limit.map_or(plain, |limit| {
                    format!("It reached its time limit of {limit} and was stopped.")
                }),
                if job.time_limit < self.longest_time {
                    "Give it more time."
                } else {
                    "Its partition allows no more. Save checkpoints and go on in a second job, or use another partition."
                },
            ),
            Cause::HostMemory => (
                "host_memory",
                format!(
                    "It needed more memory than {}.",
                    job.memory_mib.map_or_else(
                        || "it could have".to_owned(),
                        |size| format!("the {} that it asked for", words::mebibytes(size))
                    )
                ),
                if self.fix(cause).is_some() {
                    "Ask for more with --mem."
                } else {
                    "No node here has more. Spread the work over more nodes, or use another partition."
                },
            ),
            Cause::GpuMemory => (
                "gpu_memory",
                "It ran out of memory on a GPU.".to_owned(),
                "More --mem will not help: that is the host's memory. Use a smaller batch or model, more GPUs, or a GPU with more memory.",
            ),
            Cause::NodeFailure => (
                "node_failure",
                self.failed_node().map_or(plain, |node| format!("The node {node} failed.")),
                "That is not the job's fault. Run it again.",
            ),
            Cause::Signal(number) => {
                let (name, advice) = match number {
                    4 => (
                        " (illegal instruction)",
                        "It may have been built for another processor. Build it on these nodes.",
                    ),
                    6 => (" (abort)", "The program stopped itself. Its output should say why."),
                    7 | 8 | 11 => (
                        if number == 8 { " (arithmetic fault)" } else { " (bad memory access)" },
                        "That is a fault in the program or its input. Run it under a debugger.",
                    ),
                    9 => (
                        " (kill)",
                        "The kernel sends that when memory runs out, so try more --mem.",
                    ),
                    _ => ("", ""),
                };
                ("signal", format!("It was ended by signal {number}{name}."), advice)
            }
            Cause::CommandNotFound => (
                "command_not_found",
                "A command was not found.".to_owned(),
                "Check its spelling, and load its module in the script.",
            ),
            Cause::ModuleNotFound => (
                "module_not_found",
                "A module was not found.".to_owned(),
                "Look for its name under Software, or with “module spider”. For a Python package, activate its environment in the script.",
            ),
            Cause::NoSpace => (
                "no_space",
                "A disk or a quota was full.".to_owned(),
                "Delete files, or write to a storage tier that has room.",
            ),
            Cause::OutputNotWritable => (
                "output_not_writable",
                format!(
                    "Slurm could not write the job's output at {}.",
                    self.unwritable.clone().or_else(|| job.output_path()).unwrap_or_default()
                ),
                "Check that the directory exists, its permissions, and your quota.",
            ),
            Cause::Preempted => {
                ("preempted", plain, "Run it again, or use a QOS that is not preempted.")
            }
            Cause::Deadline => ("deadline", plain, "Give it a later deadline."),
            Cause::Error => ("error", plain, ""),
        }
    }

    fn failed_node(&self) -> Option<&String> {
        self.job.failed_node.as_ref().or(self.job.hostlist.as_ref().filter(|_| self.job.nodes == 1))
    }

    /// What follows "Run again", and the edits.
    fn fix(&self, cause: Cause) -> Option<(String, Vec<Edit>)> {
        let set = |option: &str, value: String| Edit::Set {
            component: 0,
            option: option.to_owned(),
            value,
        };
        let remove = |option: &str| Edit::Remove { component: 0, option: option.to_owned() };
        let job = self.job;
        match (cause, job.time_limit) {
            (Cause::TimeLimit, Some(old @ TimeLimit::Minutes(minutes))) => {
                let new = TimeLimit::Minutes(minutes.saturating_mul(2))
                    .min(self.longest_time.unwrap_or(TimeLimit::Unlimited));
                (new > old).then(|| (format!("with {new}"), vec![set("time", new.for_sbatch())]))
            }
            (Cause::HostMemory, _) => {
                let old = job.memory_mib? / job.nodes.max(1);
                let new = (old * 2).min(self.most_memory_mib);
                let edits = vec![
                    remove("mem-per-cpu"),
                    remove("mem-per-gpu"),
                    set("mem", units::sbatch_size(new)),
                ];
                (new > old).then(|| (format!("with {} on each node", words::mebibytes(new)), edits))
            }
            (Cause::NodeFailure, _) => self.failed_node().map(|node| {
                (format!("without {node}"), vec![remove("nodelist"), set("exclude", node.clone())])
            }),
            (Cause::OutputNotWritable, _) => {
                let file = if job.is_of_array() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
                self.home.as_ref().map(|home| {
                    (
                        format!("with its output in {home}"),
                        vec![remove("error"), set("output", format!("{home}/{file}"))],
                    )
                })
            }
            (Cause::CommandNotFound, _) => {
                let command = self.clue.as_ref()?.line.rsplit(": ").nth(1)?;
                let package = self
                    .software?
                    .packages
                    .iter()
                    .find(|it| it.name.eq_ignore_ascii_case(command))?;
                let (line, _) = package
                    .commands()
                    .into_iter()
                    .rev()
                    .max_by_key(|(_, is_default)| *is_default)?;
                Some((format!("with “{line}”"), vec![Edit::RunFirst { command: line }]))
            }
            _ => None,
        }
    }
}
