//! Choosing the part of an included file, and reading the options of code.

use super::directive::{Directive, Written};
use crate::edits::dedent;

const TAB_WIDTH: usize = 8;

/// A text with spaces for its tabs, and none at the ends of its lines, as docutils reads it.
pub(super) fn tidy(text: &str) -> String {
    let mut tidied = String::with_capacity(text.len());

    for line in text.lines() {
        let mut column = 0;

        for sign in line.trim_end().chars() {
            let width = if sign == '\t' { TAB_WIDTH - column % TAB_WIDTH } else { 1 };
            tidied.extend(std::iter::repeat_n(if sign == '\t' { ' ' } else { sign }, width));
            column += width;
        }
        tidied.push('\n');
    }
    tidied
}

/// `None` if the file lacks what an option names.
pub(super) fn choose(text: &str, written: &Written) -> Option<String> {
    if written.option("pyobject").is_some() {
        return None;
    }

    let all: Vec<&str> = text.lines().collect();
    let number = |name: &str| written.option(name).and_then(|number| number.parse::<usize>().ok());
    let end = number("end-line").unwrap_or(all.len()).min(all.len());
    let mut lines = all.get(number("start-line").unwrap_or(0)..end)?;

    for (option, lines_to_skip) in [("start-after", 1), ("start-at", 0)] {
        if let Some(mark) = written.option(option) {
            lines = &lines[lines.iter().position(|line| line.contains(mark))? + lines_to_skip..];
        }
    }
    for (option, lines_to_keep) in [("end-before", 0), ("end-at", 1)] {
        if let Some(mark) = written.option(option) {
            lines = &lines[..lines.iter().position(|line| line.contains(mark))? + lines_to_keep];
        }
    }

    let chosen = match written.option("lines") {
        Some(ranges) => numbered(lines, ranges)?,
        None => lines.to_vec(),
    };
    Some(if written.option("dedent").is_some() { dedent(&chosen) } else { chosen.join("\n") })
}

/// The lines that a list such as `1,4-6,9-` names.
fn numbered<'a>(lines: &[&'a str], ranges: &str) -> Option<Vec<&'a str>> {
    let mut chosen = Vec::new();

    for range in ranges.split(',').map(str::trim).take(100) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let first = if first.is_empty() { 1 } else { first.parse::<usize>().ok()?.max(1) };
        let last = if last.is_empty() { lines.len() } else { last.parse().ok()? };

        chosen.extend(lines.get(first - 1..last.min(lines.len()))?);
    }
    Some(chosen)
}

pub(super) fn code(written: &Written, language: Option<&str>, text: String) -> Directive {
    let mut options = String::new();

    if let Some(caption) = written.option("caption") {
        let title = if caption.is_empty() { &written.argument } else { caption };
        options += &format!(" title=\"{}\"", title.replace(['"', '`'], ""));
    }
    if let Some(lines) = written.option("emphasize-lines") {
        options += &format!(" hl_lines=\"{lines}\"");
    }
    if written.option("linenos").is_some() {
        options += &format!(" linenums=\"{}\"", written.option("lineno-start").unwrap_or("1"));
    }

    let language = language.and_then(|language| language.split_whitespace().next());
    Directive::Code { language: language.map(str::to_owned), options, text }
}
