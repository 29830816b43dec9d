//! Turning a log's lines into messages: without labels, noise or source code, and joined.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::Regex;

use super::{patterns, table::TABLE};

/// Each join searches the message again, so the bound keeps the cost linear.
const MAX_JOINED_LINES: usize = 3;

static LABELS: LazyLock<Regex> =
    LazyLock::new(|| patterns::compile(&format!("^(?:{})+", TABLE.layout.labels.join("|"))));

pub struct Message<'a> {
    pub text: Cow<'a, str>,
    /// A banner above it, or a trailer below, calls it a fatal error.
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
    let forms = &TABLE.forms;
    let errors = [&forms.catchable, &forms.fatal, &forms.error];

    TABLE.layout.headings.is_match(text)
        || (text.ends_with(':') && errors.iter().any(|form| form.is_match(text)))
}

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
    LABELS.find(line.as_bytes()).and_then(|labels| line.get(labels.end()..)).unwrap_or(line)
}

/// A frame is a `File "…"` line and the source indented below it, which may hold any words.
fn is_python_frame(line: &str, frame_depth: &mut Option<usize>) -> bool {
    let content = line.trim_start_matches([' ', '\t', '|']);
    let depth = line.len() - content.len();

    *frame_depth = if content.starts_with("File \"") && content.contains("\", line ") {
        Some(depth)
    } else {
        frame_depth.filter(|frame_depth| depth > *frame_depth)
    };

    frame_depth.is_some()
}
