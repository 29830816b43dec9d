//! Undoing what editors, word processors and web pages do to a script.

use super::{getopt, interpreter, table, words::Line};
use crate::submission::{Edit, Problem};

pub(super) fn is_odd_space(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{3000}')
}

pub(super) fn is_long_dash(c: char) -> bool {
    matches!(c, '\u{2010}'..='\u{2015}' | '\u{2212}')
}

fn note(what: &str, line: usize) -> Problem {
    Problem::warning(format!("Mended when submitted: {what}."))
        .at_line(line)
        .with_fix("Mend it here", Edit::Mend)
}

pub(super) fn mend(typed: &str, problems: &mut Vec<Problem>) -> String {
    let mut mended = |what: &str, line: usize| problems.push(note(what, line));
    let mut text = typed.trim_start_matches('\u{feff}').to_owned();
    if text.len() < typed.len() {
        mended("a byte order mark stands in front of the script", 1);
    }
    if let Some(at) = text.find("\r\n") {
        mended("the script has Windows line ends", text[..at].matches('\n').count() + 1);
        text = text
            .split('\n')
            .map(|line| line.trim_end_matches('\r'))
            .collect::<Vec<&str>>()
            .join("\n");
    } else if text.contains('\r') && !text.trim_end().contains('\n') {
        mended("the script has carriage returns for line ends", 1);
        text = text.replace('\r', "\n");
    }

    let mut in_header = true;
    let mut is_first = true;
    let mut lines: Vec<String> = Vec::new();
    for (number, text) in (1..).zip(text.split('\n')) {
        let start = text.trim_start();
        let is_directive =
            ["#SBATCH", "#SLURM", "#PBS", "#BSUB"].iter().any(|m| text.starts_with(m));
        let (plain, what) = if is_directive {
            plain_typography(text, long_or_short)
        } else if in_header && (start.is_empty() || start.starts_with('#')) {
            let indent =
                if text.starts_with("#!") { text } else { &text[..text.len() - start.len()] };
            (indent.replace(is_odd_space, " ") + &text[indent.len()..], "a no-break space")
        } else {
            (text.to_owned(), "")
        };
        if plain != text {
            mended(&format!("this line has {what}"), number);
        }
        let (plain, what) = match interpreter_line(&plain).filter(|_| is_first) {
            Some(mended) => mended,
            None => (plain, ""),
        };
        if !what.is_empty() {
            mended(what, number);
        }
        is_first &= plain.trim().is_empty();
        in_header &= !Line { number, offset: 0, text: &plain }.is_command();
        lines.push(plain);
    }
    let script = lines.join("\n");

    if let Some(at) = script.find('\u{fffd}') {
        let problem =
            Problem::warning("A character here was lost, because the file was not saved as UTF-8.");
        problems.push(problem.at_line(script[..at].matches('\n').count() + 1));
    }
    if script.trim().is_empty() {
        problems.push(Problem::error("The script is empty."));
    } else if let Some(at) = script.find('\0') {
        let problem = Problem::error("The script holds a NUL byte. Save it as UTF-8 text.");
        problems.push(problem.at_line(script[..at].matches('\n').count() + 1));
    } else if interpreter(&script).is_none() {
        problems.push(note("the script does not start with #!, so it is run by bash", 1));
    } else if !script.starts_with("#!") {
        problems.push(note("blank space stands in front of #!", 1));
    }
    script
}

/// A `#!` line that the kernel would take wrongly, as it was meant, and what was wrong. The kernel
/// knows no comments, searches no PATH, and passes all that follows the program as one word.
fn interpreter_line(line: &str) -> Option<(String, &'static str)> {
    let written: Vec<&str> = line.trim_start().strip_prefix("#!")?.split_whitespace().collect();
    let end = written.iter().position(|word| word.starts_with('#')).unwrap_or(written.len());
    let (program, options) = written[..end].split_first()?;

    let name = program.rsplit('/').next().unwrap_or_default();
    let is_split_already = options.first().is_some_and(|option| option.starts_with("-S"));
    let needs_splitting = options.len() > 1
        && (name.ends_with("sh") || name.starts_with("python") || name == "env")
        && !is_split_already;
    let command = if name == "env" { options.join(" ") } else { written[..end].join(" ") };

    if !program.contains('/') {
        let joint = if command.contains(' ') { " -S " } else { " " };
        Some((format!("#!/usr/bin/env{joint}{command}"), "the #! line gives no full path"))
    } else if needs_splitting {
        Some((
            format!("#!/usr/bin/env -S {command}"),
            "the #! line has several words after its program",
        ))
    } else if end < written.len() {
        Some((format!("#!{}", written[..end].join(" ")), "the #! line has a comment"))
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

/// Word processors make a dash of both `--time` and ` -N`.
fn long_or_short(name: &str) -> &'static str {
    if name.len() > 2 && getopt::long_option(name, table::OPTIONS).is_ok() { "--" } else { "-" }
}

/// The line with plain spaces, hyphens and quotes, and what it had instead. Quoted text and
/// comments stay as they are. `hyphens` says what a dash in front of a name stands for.
pub(super) fn plain_typography(
    line: &str,
    hyphens: fn(&str) -> &'static str,
) -> (String, &'static str) {
    let mut plain = String::new();
    let mut what = "";
    let mut closer = None;
    let mut characters = line.char_indices();
    while let Some((at, c)) = characters.next() {
        let rest = &line[at + c.len_utf8()..];
        let starts_word = plain.ends_with([' ', '\t']);
        match (c, closer) {
            ('\\', _) => plain.extend([c].into_iter().chain(characters.next().map(|(_, c)| c))),
            ('#', None) if at > 0 => return (plain + &line[at..], what),
            ('“', None) | ('‘', None) if rest.contains(if c == '“' { '”' } else { '’' }) =>
            {
                closer = Some(if c == '“' { '”' } else { '’' });
                what = "curly quotes";
                plain.push(if c == '“' { '"' } else { '\'' });
            }
            ('"' | '\'', None) => {
                closer = Some(c);
                plain.push(c);
            }
            (_, Some(end)) if c == end => {
                closer = None;
                plain.push(if matches!(c, '”' | '"') { '"' } else { '\'' });
            }
            (_, None) if is_odd_space(c) => {
                what = "a no-break space";
                plain.push(' ');
            }
            (_, None) if is_long_dash(c) && (starts_word || plain.ends_with(" -")) => {
                what = "a dash in place of an option's hyphens";
                let name = rest.split(|c: char| c == '=' || c.is_whitespace()).next().unwrap_or("");
                let is_half = !starts_word || rest.starts_with(|c| c == '-' || is_long_dash(c));
                plain += if is_half { "-" } else { hyphens(name) };
            }
            _ => plain.push(c),
        }
    }
    (plain, what)
}
