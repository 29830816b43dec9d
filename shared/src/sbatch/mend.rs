//! Undoing what editors, word processors and web pages do to a script.

use super::{getopt, interpreter, table, typography, words::Line};
use crate::submission::{Edit, Problem};

const DIRECTIVE_MARKS: [&str; 4] = ["#SBATCH", "#SLURM", "#PBS", "#BSUB"];

/// The mended script. Its lines stay where they were, and each change is reported in `problems`.
pub(super) fn mend(typed: &str, problems: &mut Vec<Problem>) -> String {
    let text = typed.trim_start_matches('\u{feff}');
    if text.len() < typed.len() {
        problems.push(mending_note("a byte order mark stands in front of the script", 1));
    }

    let text = mend_line_ends(text, problems);
    let script = mend_lines(&text, problems);
    check_mended(&script, problems);
    script
}

fn mending_note(fault: &str, line: usize) -> Problem {
    Problem::warning(format!("Mended when submitted: {fault}."))
        .at_line(line)
        .with_fix("Mend it here", Edit::Mend)
}

fn line_number_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

fn mend_line_ends(text: &str, problems: &mut Vec<Problem>) -> String {
    if let Some(offset) = text.find("\r\n") {
        let line = line_number_at(text, offset);
        problems.push(mending_note("the script has Windows line ends", line));

        let lines: Vec<&str> = text.split('\n').map(|line| line.trim_end_matches('\r')).collect();
        return lines.join("\n");
    }

    if text.contains('\r') && !text.trim_end().contains('\n') {
        problems.push(mending_note("the script has carriage returns for line ends", 1));
        return text.replace('\r', "\n");
    }
    text.to_owned()
}

fn mend_lines(text: &str, problems: &mut Vec<Problem>) -> String {
    let mut is_in_header = true;
    let mut is_first = true;
    let mut lines: Vec<String> = Vec::new();

    for (number, typed) in (1..).zip(text.split('\n')) {
        let (mut line, oddity) = plain_line(typed, is_in_header);
        if line != typed {
            problems.push(mending_note(&format!("this line has {oddity}"), number));
        }

        if is_first && let Some((mended, fault)) = mend_interpreter_line(&line) {
            problems.push(mending_note(fault, number));
            line = mended;
        }

        is_first &= line.trim().is_empty();
        is_in_header &= !Line { number, offset: 0, text: &line }.is_command();
        lines.push(line);
    }
    lines.join("\n")
}

/// The line with plain characters wherever sbatch reads it, and what it had instead.
fn plain_line(line: &str, is_in_header: bool) -> (String, &'static str) {
    if DIRECTIVE_MARKS.iter().any(|mark| line.starts_with(mark)) {
        return typography::make_plain(line, hyphens_before);
    }

    let content = line.trim_start();
    let is_blank_or_comment = content.is_empty() || content.starts_with('#');
    if !is_in_header || !is_blank_or_comment {
        return (line.to_owned(), "");
    }

    // Spaces matter all along the #! line, and elsewhere only in the indentation.
    let end = if line.starts_with("#!") { line.len() } else { line.len() - content.len() };
    let (start, rest) = line.split_at(end);
    (start.replace(typography::is_odd_space, " ") + rest, "a no-break space")
}

/// Reports what cannot be mended, and what `with_interpreter` mends at submission.
fn check_mended(script: &str, problems: &mut Vec<Problem>) {
    if let Some(offset) = script.find('\u{fffd}') {
        let message = "A character here was lost, because the file was not saved as UTF-8.";
        problems.push(Problem::warning(message).at_line(line_number_at(script, offset)));
    }

    if script.trim().is_empty() {
        problems.push(Problem::error("The script is empty."));
    } else if let Some(offset) = script.find('\0') {
        let message = "The script holds a NUL byte. Save it as UTF-8 text.";
        problems.push(Problem::error(message).at_line(line_number_at(script, offset)));
    } else if interpreter(script).is_none() {
        problems.push(mending_note("the script does not start with #!, so it is run by bash", 1));
    } else if !script.starts_with("#!") {
        problems.push(mending_note("blank space stands in front of #!", 1));
    }
}

/// A `#!` line that the kernel would take wrongly, as it was meant, and what was wrong. The kernel
/// knows no comments, searches no PATH, and passes all that follows the program as one word.
fn mend_interpreter_line(line: &str) -> Option<(String, &'static str)> {
    let written: Vec<&str> = line.trim_start().strip_prefix("#!")?.split_whitespace().collect();
    let comment_start = written.iter().position(|word| word.starts_with('#'));
    let words = &written[..comment_start.unwrap_or(written.len())];
    let (program, options) = words.split_first()?;

    let name = program.rsplit('/').next().unwrap_or_default();
    let is_split_already = options.first().is_some_and(|option| option.starts_with("-S"));
    let needs_splitting = options.len() > 1
        && (name.ends_with("sh") || name.starts_with("python") || name == "env")
        && !is_split_already;
    let command = if name == "env" { options.join(" ") } else { words.join(" ") };

    if !program.contains('/') {
        let separator = if command.contains(' ') { " -S " } else { " " };
        Some((format!("#!/usr/bin/env{separator}{command}"), "the #! line gives no full path"))
    } else if needs_splitting {
        let fault = "the #! line has several words after its program";
        Some((format!("#!/usr/bin/env -S {command}"), fault))
    } else if comment_start.is_some() {
        Some((format!("#!{}", words.join(" ")), "the #! line has a comment"))
    } else {
        None
    }
}

/// The script with `#!` as its first two bytes.
pub(super) fn with_interpreter(script: &str) -> String {
    match interpreter(script) {
        Some(_) => script.trim_start().to_owned(),
        None => format!("#!/bin/bash\n{script}"),
    }
}

/// The hyphens that a dash in front of `name` stands for. Word processors make a dash of both
/// `--time` and ` -N`.
fn hyphens_before(name: &str) -> &'static str {
    let is_long = name.len() > 2 && getopt::long_option(name, table::OPTIONS).is_ok();
    if is_long { "--" } else { "-" }
}
