//! From the evidence to why a job failed. Slurm's word comes first, then the output, then the exit
//! code.

use hpc_portal_formats::{failure, failure::Clue};
use hpc_portal_shared::{
    job::{Diagnosis, Job, Phase, Step},
    words,
};

use super::evidence::{Evidence, UnwritableOutput};

/// Slurm reports a script that it could not start as ended by this signal.
const NOT_LAUNCHED_SIGNAL: u32 = 53;
/// A job that ran for less than this may never have started its script.
const MIN_LAUNCHED_SECONDS: u64 = 10;
/// Slurm may send the signal of `--signal` this much earlier than asked.
const EARLY_SIGNAL_SECONDS: u64 = 60;
/// A shell whose last command a signal ended exits with this plus the signal's number.
const SIGNAL_EXIT_BASE: u32 = 128;

/// A cause in words.
struct Cause {
    code: String,
    summary: String,
    /// What would help. It is empty when nothing is known to.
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

    fn from_rule(rule: &failure::Cause, is_guess: bool) -> Self {
        Self { is_guess, ..Self::certain(&rule.code, &rule.summary, &rule.advice) }
    }
}

/// Why the job failed. `None` for a job in which nothing went wrong.
pub(super) fn diagnose(job: &Job, evidence: &Evidence) -> Option<Diagnosis> {
    let cause = find_cause(job, evidence)?;

    let mut details = Vec::new();
    if job.phase() == Phase::Succeeded {
        details.push(
            "The script went on after it and ended with exit code 0, so Slurm counts the job as completed. “set -e -o pipefail” makes a bash script stop at a failure."
                .to_owned(),
        );
    }
    if cause.code == "error"
        && let Some(why) = &evidence.read_error
    {
        details.push(format!("Its output could not be read. {why}"));
    }

    let log_line = match &evidence.clue {
        Some(clue) if cause.code != "output_not_writable" => Some(clue.line.clone()),
        _ => None,
    };

    Some(Diagnosis {
        log_line,
        cause: cause.code,
        summary: cause.summary,
        details,
        advice: (!cause.advice.is_empty()).then_some(cause.advice),
        step: evidence.failed_step(job).map(step_name),
        is_guess: cause.is_guess,
        ..Diagnosis::default()
    })
}

/// The node that failed under the job, if Slurm names it or the job had only one.
pub(super) fn failed_node(job: &Job) -> Option<&String> {
    if job.failed_node.is_none() && job.nodes == 1 {
        return job.hostlist.as_ref();
    }
    job.failed_node.as_ref()
}

fn find_cause(job: &Job, evidence: &Evidence) -> Option<Cause> {
    let failed_step = evidence.failed_step(job);
    if let Some(cause) = from_state(job, failed_step) {
        return Some(cause);
    }

    let logged = evidence.clue.as_ref().and_then(|clue| from_log(job, clue));
    match job.phase() {
        // Without cgroups, Slurm cancels a job that is over its memory.
        Phase::Cancelled => logged.filter(|cause| cause.code == "host_memory" && !cause.is_guess),
        Phase::Succeeded => in_completed_job(logged, failed_step, evidence),
        _ => {
            let cause = not_launched(job, evidence)
                .or_else(|| ended_by_warning_signal(job, evidence))
                .or(logged);
            Some(cause.unwrap_or_else(|| from_exit_code(job, evidence)))
        }
    }
}

/// The cause that the state of the job, or of its step, names.
fn from_state(job: &Job, failed_step: Option<&Step>) -> Option<Cause> {
    let is_step_out_of_memory = failed_step.is_some_and(|step| step.state == "OUT_OF_MEMORY");

    match job.state.as_str() {
        "TIMEOUT" => Some(time_limit(job)),
        "NODE_FAIL" | "BOOT_FAIL" => Some(node_failure(job)),
        "PREEMPTED" => {
            let advice = "Run it again, or use a QOS that is not preempted.";
            Some(Cause::certain("preempted", state_in_words(job), advice))
        }
        "DEADLINE" => {
            Some(Cause::certain("deadline", state_in_words(job), "Give it a later deadline."))
        }
        "OUT_OF_MEMORY" => Some(host_memory(job)),
        _ => is_step_out_of_memory.then(|| host_memory(job)),
    }
}

/// The cause that a line of the output names.
fn from_log(job: &Job, clue: &Clue) -> Option<Cause> {
    let rule = clue.cause?;
    let is_guess = !clue.is_slurms;

    Some(match (rule.code.as_str(), job.signal) {
        ("host_memory", _) => Cause { is_guess, ..host_memory(job) },
        ("signal", Some(number)) => signal(number),
        _ => Cause::from_rule(rule, is_guess),
    })
}

/// What went wrong in a job that Slurm counts as completed.
fn in_completed_job(
    logged: Option<Cause>,
    failed_step: Option<&Step>,
    evidence: &Evidence,
) -> Option<Cause> {
    let step_signal = failed_step.and_then(|step| step.signal);

    if let Some(cause) = logged
        && (cause.code != "signal" || step_signal.is_none())
    {
        return Some(cause);
    }
    if let Some(number) = step_signal {
        let summary = format!("A step was ended by {}.", signal_name(number));
        return Some(Cause { summary, ..signal(number) });
    }

    if failed_step.is_some() {
        return Some(Cause::certain("error", "A step failed.", ""));
    }
    evidence.clue.is_some().then(|| Cause::certain("error", "A command failed.", ""))
}

/// Why Slurm could not start the script, if it could not.
fn not_launched(job: &Job, evidence: &Evidence) -> Option<Cause> {
    // The reason "JobLaunchFailure" proves nothing: Slurm 22.05 gives it for every signal.
    let is_reported = job.signal == Some(NOT_LAUNCHED_SIGNAL);
    let ended_at_once = job.run_seconds(job.ended_at?) < MIN_LAUNCHED_SECONDS;
    let has_obstacle = evidence.unwritable.is_some() || evidence.missing_input.is_some();
    let is_likely = ended_at_once && has_obstacle && evidence.clue.is_none();
    if !is_reported && !is_likely {
        return None;
    }

    if let Some(path) = &evidence.missing_input {
        let summary = format!("Its input file, {path}, does not exist.");
        return Some(Cause::certain("file_not_found", summary, "Check the path in --input."));
    }
    if let Some(output) = &evidence.unwritable {
        return Some(output_not_writable(output));
    }

    Some(Cause::certain(
        "error",
        "Slurm could not start its script.",
        "Check that the compute nodes can reach its output, its input and its working directory.",
    ))
}

/// The cause for a job that died of the signal that it had asked for as a warning of its time limit.
fn ended_by_warning_signal(job: &Job, evidence: &Evidence) -> Option<Cause> {
    let warning = evidence.warning_signal()?;
    let number = u32::try_from(warning.number).ok()?;
    let limit = job.time_limit?;

    let died_of_it = job.signal == Some(number)
        || evidence.steps.iter().any(|step| step.signal == Some(number))
        || job.exit_code.is_some_and(|code| stands_for_signal(code, number));
    let run_seconds = job.run_seconds(job.ended_at?);
    let was_due = run_seconds + warning.seconds + EARLY_SIGNAL_SECONDS >= limit.seconds()?;
    if !died_of_it || !was_due {
        return None;
    }

    let summary = format!(
        "It came near its time limit of {limit}, and the warning that --signal asks for ended it."
    );
    let advice = "Give it more time, or make the program handle that signal.";
    Some(Cause::certain("time_limit", summary, advice))
}

/// The cause that is left when only the script's signal or exit code is known.
fn from_exit_code(job: &Job, evidence: &Evidence) -> Cause {
    if let Some(number) = job.signal {
        return signal(number);
    }

    let step_signal = evidence.failed_step(job).and_then(|step| step.signal);
    if let Some(code) = job.exit_code
        && step_signal.is_some_and(|number| stands_for_signal(code, number))
    {
        return signal(code % SIGNAL_EXIT_BASE);
    }

    // A line that names no cause is all that is sure, and the exit code must not contradict it.
    if evidence.clue.is_none()
        && let Some(guess) = job.exit_code.and_then(guess_from_exit_code)
    {
        return guess;
    }

    let summary = match job.exit_code {
        Some(code @ 1..) => format!("Its script ended with exit code {code}."),
        _ => state_in_words(job),
    };
    Cause::certain("error", summary, "")
}

fn guess_from_exit_code(code: u32) -> Option<Cause> {
    match code {
        127 => failure::cause("command_not_found").map(|rule| Cause::from_rule(rule, true)),
        // A shell's way to say that a signal ended its last command.
        129..=159 => Some(Cause { is_guess: true, ..signal(code - SIGNAL_EXIT_BASE) }),
        _ => None,
    }
}

/// Whether an exit code is a step's signal, which srun passes on with or without a shell's 128.
fn stands_for_signal(exit_code: u32, signal: u32) -> bool {
    exit_code == signal || exit_code == SIGNAL_EXIT_BASE + signal
}

fn time_limit(job: &Job) -> Cause {
    let summary = match job.time_limit {
        Some(limit) => format!("It reached its time limit of {limit} and was stopped."),
        None => state_in_words(job),
    };
    Cause::certain("time_limit", summary, "Give it more time.")
}

fn node_failure(job: &Job) -> Cause {
    let summary = match failed_node(job) {
        Some(node) => format!("The node {node} failed."),
        None => state_in_words(job),
    };
    Cause::certain("node_failure", summary, "That is not the job's fault. Run it again.")
}

fn host_memory(job: &Job) -> Cause {
    let limit = match job.memory_mib {
        Some(size) => format!("the {} that it asked for", words::mebibytes(size)),
        None => "it could have".to_owned(),
    };
    let summary = format!("It needed more memory than {limit}.");

    Cause::certain("host_memory", summary, "Ask for more with --mem.")
}

fn output_not_writable(output: &UnwritableOutput) -> Cause {
    let path = &output.path;

    if output.is_folder {
        return Cause::certain(
            "output_not_writable",
            format!("Its output was to go to {path}, which is a folder."),
            "Give --output the name of a file, such as logs/%j.out.",
        );
    }
    Cause::certain(
        "output_not_writable",
        format!("Slurm could not write the job's output at {path}."),
        "Check that the directory exists, its permissions, and your quota.",
    )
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

fn step_name(step: &Step) -> String {
    if step.id == step.name { step.id.clone() } else { format!("{} ({})", step.id, step.name) }
}

fn state_in_words(job: &Job) -> String {
    job.explanation().unwrap_or_default()
}
