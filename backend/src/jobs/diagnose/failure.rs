//! From the evidence to why a job failed. Slurm's word comes first, then the output, then the exit code.

use hpc_portal_formats::{failure, failure::Clue};
use hpc_portal_shared::{
    job::{Diagnosis, Job, Phase, Step},
    words,
};

use super::evidence::Evidence;

/// Slurm reports a script that it could not start as ended by this signal.
const NOT_LAUNCHED: u32 = 53;
/// Slurm may send the signal of `--signal` this much earlier than asked.
const EARLY_SECONDS: u64 = 60;

/// A cause in words.
struct Cause {
    code: String,
    summary: String,
    advice: String,
    is_guess: bool,
}

impl Cause {
    fn certain(code: &str, summary: impl Into<String>, advice: &str) -> Self {
        Self {
            code: code.to_owned(),
            summary: summary.into(),
            advice: advice.to_owned(),
            is_guess: false,
        }
    }

    fn of_rule(rule: &failure::Cause, is_guess: bool) -> Self {
        Self { is_guess, ..Self::certain(&rule.code, &rule.summary, &rule.advice) }
    }
}

/// `None` for a job in which nothing went wrong.
pub(super) fn diagnose(job: &Job, evidence: &Evidence) -> Option<Diagnosis> {
    let failed_step = evidence.failed_step(job);
    let logged = evidence.clue.as_ref().and_then(|clue| logged(job, clue));
    let cause = match (by_state(job, failed_step), job.phase()) {
        (Some(cause), _) => cause,
        // Without cgroups, Slurm cancels a job that is over its memory.
        (None, Phase::Cancelled) => {
            logged.filter(|cause| cause.code == "host_memory" && !cause.is_guess)?
        }
        (None, Phase::Succeeded) => passed_over(logged, failed_step, evidence)?,
        (None, _) => not_launched(job, evidence)
            .or_else(|| warned_of_limit(job, evidence))
            .or(logged)
            .unwrap_or_else(|| by_exit(job, evidence)),
    };

    let mut details: Vec<String> = Vec::new();
    if job.phase() == Phase::Succeeded {
        details.push(
            "The script went on after it and ended with exit code 0, so Slurm counts the job as completed. “set -e -o pipefail” makes a bash script stop at a failure."
                .to_owned(),
        );
    }
    if cause.code == "error" {
        details.extend(
            evidence.unread.as_ref().map(|why| format!("Its output could not be read. {why}")),
        );
    }

    let log_line = evidence.clue.as_ref().map(|clue| clue.line.clone());
    Some(Diagnosis {
        log_line: log_line.filter(|_| cause.code != "output_not_writable"),
        cause: cause.code,
        summary: cause.summary,
        details,
        advice: Some(cause.advice).filter(|advice| !advice.is_empty()),
        step: failed_step.map(step_name),
        is_guess: cause.is_guess,
        ..Diagnosis::default()
    })
}

fn step_name(step: &Step) -> String {
    if step.id == step.name { step.id.clone() } else { format!("{} ({})", step.id, step.name) }
}

fn plain(job: &Job) -> String {
    job.explanation().unwrap_or_default()
}

fn by_state(job: &Job, failed_step: Option<&Step>) -> Option<Cause> {
    Some(match job.state.as_str() {
        "TIMEOUT" => {
            let summary = job
                .time_limit
                .map(|limit| format!("It reached its time limit of {limit} and was stopped."));
            Cause::certain(
                "time_limit",
                summary.unwrap_or_else(|| plain(job)),
                "Give it more time.",
            )
        }
        "NODE_FAIL" | "BOOT_FAIL" => {
            let summary = failed_node(job).map(|node| format!("The node {node} failed."));
            Cause::certain(
                "node_failure",
                summary.unwrap_or_else(|| plain(job)),
                "That is not the job's fault. Run it again.",
            )
        }
        "PREEMPTED" => Cause::certain(
            "preempted",
            plain(job),
            "Run it again, or use a QOS that is not preempted.",
        ),
        "DEADLINE" => Cause::certain("deadline", plain(job), "Give it a later deadline."),
        "OUT_OF_MEMORY" => host_memory(job),
        _ if failed_step.is_some_and(|step| step.state == "OUT_OF_MEMORY") => host_memory(job),
        _ => return None,
    })
}

pub(super) fn failed_node(job: &Job) -> Option<&String> {
    job.failed_node.as_ref().or(job.hostlist.as_ref().filter(|_| job.nodes == 1))
}

fn host_memory(job: &Job) -> Cause {
    let held =
        job.memory_mib.map(|size| format!("the {} that it asked for", words::mebibytes(size)));
    let summary =
        format!("It needed more memory than {}.", held.as_deref().unwrap_or("it could have"));
    Cause::certain("host_memory", summary, "Ask for more with --mem.")
}

fn logged(job: &Job, clue: &Clue) -> Option<Cause> {
    let rule = clue.cause?;
    let is_guess = !clue.is_slurms;
    Some(match (rule.code.as_str(), job.signal) {
        ("host_memory", _) => Cause { is_guess, ..host_memory(job) },
        ("signal", Some(number)) => signal(number),
        _ => Cause::of_rule(rule, is_guess),
    })
}

/// What went wrong in a job that Slurm counts as completed.
fn passed_over(
    logged: Option<Cause>,
    failed_step: Option<&Step>,
    evidence: &Evidence,
) -> Option<Cause> {
    let step_signal = failed_step.and_then(|step| step.signal);
    let of_signal = step_signal.map(|number| Cause {
        summary: format!("A step was ended by {}.", signal_name(number)),
        ..signal(number)
    });
    let unexplained = match (failed_step, &evidence.clue) {
        (Some(_), _) => Some(Cause::certain("error", "A step failed.", "")),
        (None, Some(_)) => Some(Cause::certain("error", "A command failed.", "")),
        (None, None) => None,
    };

    let logged = logged.filter(|cause| cause.code != "signal" || of_signal.is_none());
    logged.or(of_signal).or(unexplained)
}

fn not_launched(job: &Job, evidence: &Evidence) -> Option<Cause> {
    // The reason "JobLaunchFailure" proves nothing: Slurm 22.05 gives it for every signal.
    let was_not_launched = job.signal == Some(NOT_LAUNCHED);
    let ended_at_once = job.run_seconds(job.ended_at?) < 10;
    let has_obstacle = evidence.unwritable.is_some() || evidence.missing_input.is_some();
    if !(was_not_launched || (ended_at_once && has_obstacle && evidence.clue.is_none())) {
        return None;
    }

    if let Some(path) = &evidence.missing_input {
        let summary = format!("Its input file, {path}, does not exist.");
        return Some(Cause::certain("file_not_found", summary, "Check the path in --input."));
    }

    let cause =
        |summary: String, advice: &str| Cause::certain("output_not_writable", summary, advice);
    let could_not_write = |path: &str| {
        let summary = format!("Slurm could not write the job's output at {path}.");
        cause(summary, "Check that the directory exists, its permissions, and your quota.")
    };
    Some(match &evidence.unwritable {
        Some(found) if found.is_folder => cause(
            format!("Its output was to go to {}, which is a folder.", found.path),
            "Give --output the name of a file, such as logs/%j.out.",
        ),
        Some(found) => could_not_write(&found.path),
        None => Cause::certain(
            "error",
            "Slurm could not start its script.",
            "Check that the compute nodes can reach its output, its input and its working directory.",
        ),
    })
}

/// The job died of the signal that it had asked for as a warning of its time limit.
fn warned_of_limit(job: &Job, evidence: &Evidence) -> Option<Cause> {
    let asked = evidence.warning_signal()?;
    let number = u32::try_from(asked.number).ok()?;
    let limit = job.time_limit?;

    // srun passes a step's signal on as its exit code, with or without a shell's 128.
    let died_of_it = job.signal == Some(number)
        || evidence.steps.iter().any(|step| step.signal == Some(number))
        || [Some(number), Some(128 + number)].contains(&job.exit_code);
    let was_due =
        job.run_seconds(job.ended_at?) + asked.seconds + EARLY_SECONDS >= limit.seconds()?;
    (died_of_it && was_due).then(|| {
        Cause::certain(
            "time_limit",
            format!("It came near its time limit of {limit}, and the warning that --signal asks for ended it."),
            "Give it more time, or make the program handle that signal.",
        )
    })
}

fn by_exit(job: &Job, evidence: &Evidence) -> Cause {
    // A line that names no cause is all that is sure, and the exit code must not contradict it.
    let may_guess = evidence.clue.is_none();
    let step_signal = evidence.failed_step(job).and_then(|step| step.signal);
    let guess = match (job.signal, job.exit_code) {
        (Some(number), _) => return signal(number),
        (_, Some(code))
            if step_signal.is_some_and(|number| [number, 128 + number].contains(&code)) =>
        {
            return signal(code % 128);
        }
        // A shell's way to say that a signal ended its last command.
        (_, Some(code @ 129..=159)) if may_guess => {
            Some(Cause { is_guess: true, ..signal(code - 128) })
        }
        (_, Some(127)) if may_guess => {
            failure::cause("command_not_found").map(|rule| Cause::of_rule(rule, true))
        }
        _ => None,
    };

    let summary = match job.exit_code {
        Some(code @ 1..) => format!("Its script ended with exit code {code}."),
        _ => plain(job),
    };
    guess.unwrap_or_else(|| Cause::certain("error", summary, ""))
}

fn signal_name(number: u32) -> String {
    let meaning = match number {
        4 => " (illegal instruction)",
        6 => " (abort)",
        7 | 11 => " (bad memory access)",
        8 => " (arithmetic fault)",
        9 => " (kill)",
        _ => "",
    };
    format!("signal {number}{meaning}")
}

fn signal(number: u32) -> Cause {
    let advice = match number {
        4 => "It may have been built for another processor. Build it on these nodes.",
        6 => "The program stopped itself. Its output should say why.",
        7 | 8 | 11 => "That is a fault in the program or its input. Run it under a debugger.",
        9 => "The kernel sends that when memory runs out, so try more --mem.",
        _ => "",
    };
    Cause::certain("signal", format!("It was ended by {}.", signal_name(number)), advice)
}
