//! Finding the line of a job's log that says why it failed.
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

/// An error, and the few lines that a script prints as it winds up.
const CLOSING_MESSAGES: usize = 4;

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub code: String,
    pub summary: String,
    pub advice: String,
    /// It is often only the result of an earlier error.
    #[serde(default)]
    can_follow: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clue {
    /// At most 400 characters, without rank labels. A message broken over lines is joined.
    pub line: String,
    pub cause: Option<&'static Cause>,
    /// The missing command, library, module or file.
    pub subject: Option<String>,
    /// Slurm or the portal's launcher wrote it, so it is no guess.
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

/// A job that was requeued adds to its log, and the errors of its earlier runs are over.
fn last_run<'a, 'text>(messages: &'a [Message<'text>]) -> &'a [Message<'text>] {
    let is_of_old_run = |message: &Message| {
        TABLE.writers.slurm.is_match(&message.text)
            || TABLE.layout.last_words.is_match(&message.text)
    };
    let requeue =
        messages.iter().rposition(|message| TABLE.layout.requeues.is_match(&message.text));
    let since = &messages[requeue.map_or(0, |place| place + 1)..];

    if since.iter().all(is_of_old_run) { messages } else { since }
}

/// The first command that certainly failed in a job whose script went on and completed.
pub fn passed_over(log: &str) -> Option<Clue> {
    reported_by_shell(log).or_else(|| closing_traceback(log))
}

/// An error that a program printed and survived is followed by more of its work.
fn closing_traceback(log: &str) -> Option<Clue> {
    if !TABLE.writers.traceback.is_match(log) {
        return None;
    }

    let messages = messages::split(log);
    let chosen = choice::choose(last_run(&messages))?;
    let mut closing = messages.iter().rev().take(CLOSING_MESSAGES);
    let is_closing = closing.any(|message| message.text == chosen.text);

    (chosen.weight >= Weight::Fatal && is_closing).then(|| clue(chosen.text, chosen.rule))
}

fn reported_by_shell(log: &str) -> Option<Clue> {
    let mut lines = log.lines().map(str::trim_end);
    let report = lines.find(|line| TABLE.writers.passed_over.is_match(line))?;

    // Lmod wraps its message, and may name the module on the next line.
    let rest = lines.next().filter(|_| messages::is_heading(report));
    let text = rest.map_or_else(|| report.to_owned(), |rest| format!("{report} {}", rest.trim()));

    Some(clue(&text, TABLE.rule_for(&text)))
}

/// The clue in `line` if `program` wrote it, and is known to have ended the job. From a log alone,
/// a file tool's complaint names no cause, because scripts often survive it.
pub fn complaint_of(program: &str, line: &str) -> Option<Clue> {
    let (writer, complaint) = line.split_once(": ")?;
    let is_own = writer.rsplit('/').next() == Some(program);

    is_own.then(|| clue(line, TABLE.rule_for(complaint)))
}

pub fn cause(code: &str) -> Option<&'static Cause> {
    TABLE.causes.iter().find(|cause| cause.code == code)
}

fn clue(text: &str, rule: Option<&Rule>) -> Clue {
    let found = rule.and_then(|rule| rule.patterns.find(text));

    Clue {
        line: quote::line(text, found.as_ref().map_or(0, |found| found.end)),
        cause: rule.and_then(Rule::cause),
        subject: found.and_then(|found| found.subject).and_then(quote::subject),
        is_slurms: TABLE.writers.slurm.is_match(text),
    }
}
