//! Changing parts of a text, and writing text that Markdown leaves as it is.

use std::ops::Range;

use hpc_portal_markup::{Element, parse, verbatim_ranges, walk};
use regex::{Captures, Regex};

#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, span: Range<usize>, replacement: impl Into<String>) {
        self.0.push((span, replacement.into()));
    }

    pub fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.replace(offset..offset, text);
    }

    /// Of two edits that overlap, the one that starts first is made.
    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, span.end));

        let mut edited = String::with_capacity(text.len());
        let mut copied_to = 0;

        for (span, replacement) in self.0 {
            if span.start >= copied_to {
                edited += &text[copied_to..span.start];
                edited += &replacement;
                copied_to = span.end;
            }
        }
        edited + &text[copied_to..]
    }
}

/// Replaces each match that starts outside code and HTML, unless `replacement` gives nothing.
pub fn replace_in_prose(
    markdown: String,
    pattern: &Regex,
    mut replacement: impl FnMut(&Captures) -> Option<String>,
) -> String {
    if !pattern.is_match(&markdown) {
        return markdown;
    }

    let verbatim = verbatim_ranges(&markdown);
    let mut edits = Edits::default();

    for found in pattern.captures_iter(&markdown) {
        let span = found.get_match().range();
        let start = span.end - found[0].trim_start().len();

        if !is_within(&verbatim, start)
            && let Some(text) = replacement(&found)
        {
            edits.replace(span, text);
        }
    }
    edits.apply(&markdown)
}

/// Where the code is, in order.
pub fn code_spans(markdown: &str) -> Vec<Range<usize>> {
    let mut code = Vec::new();
    walk(&parse(markdown).map(|document| document.nodes).unwrap_or_default(), &mut |node| {
        if matches!(node.element, Element::Code(_)) {
            code.push(node.span.clone());
        }
    });
    code
}

/// Whether an offset is in one of the ranges, which are in order.
pub fn is_within(ranges: &[Range<usize>], offset: usize) -> bool {
    let first_to_end_later = ranges.partition_point(|range| range.end <= offset);
    ranges.get(first_to_end_later).is_some_and(|range| range.start <= offset)
}

/// Text that Markdown shows as it is, within a line.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());

    for sign in text.chars() {
        if "\\`*_[]<>|~$&".contains(sign) {
            escaped.push('\\');
        }
        escaped.push(sign);
    }
    escaped
}

/// An address as it stands in a link's round brackets.
pub fn destination(url: &str) -> String {
    let mut written = String::with_capacity(url.len());

    for sign in url.chars() {
        if " ()<>\\|$\"\n".contains(sign) {
            written += &format!("%{:02X}", sign as u32);
        } else {
            written.push(sign);
        }
    }
    written
}

/// Indents each line but the first.
pub fn hang(text: &str, width: usize) -> String {
    let indentation = " ".repeat(width);
    let mut lines = text.lines();
    let mut indented = lines.next().unwrap_or_default().to_owned();

    for line in lines {
        indented.push('\n');
        if !line.is_empty() {
            indented += &indentation;
            indented += line;
        }
    }
    indented
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The lines without the indentation that they share, and without empty lines round them.
pub fn dedent(lines: &[&str]) -> String {
    let filled = lines.iter().filter(|line| !line.trim().is_empty());
    let shared = filled.map(|line| indentation(line)).min().unwrap_or(0);

    let lines: Vec<&str> =
        lines.iter().map(|line| &line[shared.min(indentation(line))..]).collect();
    lines.join("\n").trim_end().trim_start_matches('\n').to_owned()
}

/// A fenced block whose fence is longer than any in the code.
pub fn fenced(info: &str, code: &str) -> String {
    let fence = "`".repeat(longest_backticks(code).max(2) + 1);
    format!("{fence}{}\n{}\n{fence}", info.replace('`', ""), code.trim_end_matches('\n'))
}

pub fn inline_code(code: &str) -> String {
    let fence = "`".repeat(longest_backticks(code) + 1);
    let padding = if code.contains('`') { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", code.replace('\n', " "))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|sign| sign != '`').map(str::len).max().unwrap_or(0)
}
