//! Finds the line of a job's log that says why it failed.
//!
//! All knowledge of programs' wording is in `rules.toml`.

mod choice;
mod finding;
mod messages;
mod patterns;
mod quote;
mod table;

use finding::Weight;
use messages::Message;
use serde::Deserialize;
use table::{Rule, TABLE};

/// A log closes with at most this many messages: an error, and what a script prints as it winds up.
const MAX_CLOSING_MESSAGES: usize = 4;

/// A known reason for jobs to fail, with what to tell their owners.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub code: String,
    pub summary: String,
    pub advice: String,
    /// Whether this cause is often only the result of an earlier error.
    #[serde(default)]
    can_follow: bool,
}

/// The message of a log that best explains a failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clue {
    /// The message on one line, cut to 400 characters and without rank labels.
    pub line: String,
    pub cause: Option<&'static Cause>,
    /// The missing command, library, module or file.
    pub subject: Option<String>,
    /// Whether Slurm or the portal's launcher wrote the message, which is then no guess.
    pub is_slurms: bool,
}

/// Why a job failed, from the end of its log without terminal codes.
///
/// Read each file apart: output that follows an error suggests that the job survived it.
pub fn read(log: &str) -> Option<Clue> {
    let messages = messages::split(log);
    let chosen = choice::choose(last_run(&messages))?;

    Some(clue(chosen.text, chosen.rule))
}

/// The messages of a job's last run. A requeued job adds to its log, and the errors of its earlier
/// runs are over.
fn last_run<'a, 'text>(messages: &'a [Message<'text>]) -> &'a [Message<'text>] {
    let is_requeue = |message: &Message| TABLE.layout.requeues.is_match(&message.text);
    let Some(requeue_index) = messages.iter().rposition(is_requeue) else { return messages };
    let since_requeue = &messages[requeue_index + 1..];

    // The new run may have written nothing yet, and then the old run is the last.
    let is_of_old_run = |message: &Message| {
        TABLE.writers.slurm.is_match(&message.text)
            || TABLE.layout.last_words.is_match(&message.text)
    };
    if since_requeue.iter().all(is_of_old_run) { messages } else { since_requeue }
}

/// The first command that certainly failed in a job whose script went on and completed.
pub fn passed_over(log: &str) -> Option<Clue> {
    reported_by_shell(log).or_else(|| closing_traceback(log))
}

/// The error of a traceback that ends the log. Had the program survived it, more work would follow.
fn closing_traceback(log: &str) -> Option<Clue> {
    if !TABLE.writers.traceback.is_match(log) {
        return None;
    }

    let messages = messages::split(log);
    let chosen = choice::choose(last_run(&messages))?;

    let mut closing = messages.iter().rev().take(MAX_CLOSING_MESSAGES);
    let is_closing = closing.any(|message| message.text == chosen.text);
    if chosen.weight < Weight::Fatal || !is_closing {
        return None;
    }

    Some(clue(chosen.text, chosen.rule))
}

fn reported_by_shell(log: &str) -> Option<Clue> {
    let mut lines = log.lines().map(str::trim_end);
    let report = lines.find(|line| TABLE.writers.passed_over.is_match(line))?;

    // Lmod wraps its message, and may name the module on the next line.
    let text = if messages::is_heading(report)
        && let Some(next_line) = lines.next()
    {
        format!("{report} {}", next_line.trim())
    } else {
        report.to_owned()
    };

    Some(clue(&text, TABLE.rule_for(&text)))
}

/// The clue in `line` if `program` wrote it, and is known to have ended the job. From a log alone,
/// a file tool's complaint names no cause, because scripts often survive it.
pub fn complaint_of(program: &str, line: &str) -> Option<Clue> {
    let (writer, complaint) = line.split_once(": ")?;
    let writer_name = writer.rsplit('/').next()?;
    if writer_name != program {
        return None;
    }

    Some(clue(line, TABLE.rule_for(complaint)))
}

/// The cause that has this code in `rules.toml`.
pub fn cause(code: &str) -> Option<&'static Cause> {
    TABLE.causes.iter().find(|cause| cause.code == code)
}

fn clue(text: &str, rule: Option<&Rule>) -> Clue {
    let found = rule.and_then(|rule| rule.patterns.find(text));
    let match_end = found.as_ref().map_or(0, |found| found.end);

    Clue {
        line: quote::line(text, match_end),
        cause: rule.and_then(Rule::cause),
        subject: found.and_then(|found| found.subject).and_then(quote::subject),
        is_slurms: TABLE.writers.slurm.is_match(text),
    }
}
