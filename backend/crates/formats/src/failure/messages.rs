//! Turns a log's lines into messages. It drops labels, noise and source code, and joins the lines
//! that belong together.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::Regex;

use super::{patterns, table::TABLE};

/// Each join searches the message again, so the bound keeps the cost linear.
const MAX_JOINED_LINES: usize = 3;

static LABELS: LazyLock<Regex> =
    LazyLock::new(|| patterns::compile(&format!("^(?:{})+", TABLE.layout.labels.join("|"))));

pub struct Message<'a> {
    pub text: Cow<'a, str>,
    /// Whether a banner above the message, or a trailer below it, calls it a fatal error.
    pub is_marked_fatal: bool,
}

pub fn split(log: &str) -> Vec<Message<'_>> {
    let mut lines = meaningful_lines(log).peekable();
    let mut messages = Vec::new();
    let mut is_under_banner = false;

    while let Some(line) = lines.next() {
        if TABLE.layout.banners.is_match(line) {
            is_under_banner = true;
            continue;
        }

        let mut text = Cow::Borrowed(line);
        for _ in 0..MAX_JOINED_LINES {
            let Some(next) = lines.next_if(|next| belongs_to(&text, next)) else { break };
            text = Cow::Owned(format!("{text} {}", next.trim_start()));
        }

        let has_trailer = lines.peek().is_some_and(|next| TABLE.layout.trailers.is_match(next));
        messages.push(Message { text, is_marked_fatal: is_under_banner || has_trailer });
        is_under_banner = false;
    }

    messages
}

/// Whether the message goes on in the next line.
pub fn is_heading(text: &str) -> bool {
    if TABLE.layout.headings.is_match(text) {
        return true;
    }

    let forms = &TABLE.forms;
    let error_forms = [&forms.catchable, &forms.fatal, &forms.error];
    text.ends_with(':') && error_forms.iter().any(|form| form.is_match(text))
}

/// Whether the line `next` is part of the message that so far reads `text`.
fn belongs_to(text: &str, next: &str) -> bool {
    if TABLE.layout.continuations.is_match(next) {
        return true;
    }

    let standalone = [&TABLE.writers.slurm, &TABLE.forms.ended, &TABLE.forms.aftermath];

    is_heading(text) && !standalone.iter().any(|form| form.is_match(next))
}

fn meaningful_lines(log: &str) -> impl Iterator<Item = &str> {
    let mut frame_depth = None;

    // A progress bar ends its lines with a carriage return alone.
    log.split(['\n', '\r'])
        .filter(|line| !line.is_empty())
        .map(|line| without_labels(line).trim_end())
        .filter(|line| !TABLE.layout.noise.is_match(line))
        .filter(move |line| !is_python_frame(line, &mut frame_depth))
}

fn without_labels(line: &str) -> &str {
    let Some(labels) = LABELS.find(line.as_bytes()) else { return line };
    line.get(labels.end()..).unwrap_or(line)
}

/// Whether a line is part of a traceback's frame: a `File "…"` line, or the source indented below
/// it, which may hold any words. `frame_depth` carries the open frame's indent from line to line.
fn is_python_frame(line: &str, frame_depth: &mut Option<usize>) -> bool {
    let content = line.trim_start_matches([' ', '\t', '|']);
    let depth = line.len() - content.len();

    if content.starts_with("File \"") && content.contains("\", line ") {
        *frame_depth = Some(depth);
        return true;
    }

    let is_source = frame_depth.is_some_and(|frame_depth| depth > frame_depth);
    if !is_source {
        *frame_depth = None;
    }
    is_source
}
