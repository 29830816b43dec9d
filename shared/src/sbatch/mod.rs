//! Batch scripts, read as sbatch reads them. slurmrestd ignores their directives.

pub mod edit;
mod foreign;
mod getopt;
mod header;
mod layout;
mod mend;
mod options;
mod pitfalls;
pub mod table;
#[cfg(test)]
mod tests;
pub mod values;
pub mod words;

use std::collections::BTreeMap;

pub use layout::{Layout, Rules};
pub use options::{Options, Setting};

use crate::submission::{Edit, Problem};

/// A script, and what it asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// Mended, with the lines where they were.
    pub script: String,
    /// One, or one for each part of a heterogeneous job.
    pub components: Vec<Options>,
    pub problems: Vec<Problem>,
}

impl Reading {
    pub fn first(&self) -> &Options {
        &self.components[0]
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }
}

pub fn read(script: &str) -> Reading {
    read_with(script, &BTreeMap::new())
}

/// `command_line` holds long options, which win over the script's.
pub fn read_with(typed: &str, command_line: &BTreeMap<String, String>) -> Reading {
    let mut problems = Vec::new();
    let script = mend::mend(typed, &mut problems);
    let mut lists = header::settings(&script, &mut problems);
    let given = command_line_settings(command_line, &mut problems);
    if !lists[0].iter().chain(&given).any(|setting| setting.name == "ignore-pbs") {
        lists[0].extend(foreign::settings(&script, &mut problems));
    }
    lists[0].extend(given);
    let mut components: Vec<Options> = Vec::new();
    for list in lists {
        components.push(Options::new(components.last(), list, &mut problems));
    }
    pitfalls::in_commands(&script, &mut problems);
    problems.sort_by_key(|problem| (problem.severity, problem.line));
    Reading { script, components, problems }
}

fn command_line_settings(
    options: &BTreeMap<String, String>,
    problems: &mut Vec<Problem>,
) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (name, value) in options {
        match table::by_name(name) {
            Some(option) => settings.push(Setting::new(option.name, value, None)),
            None => {
                problems.push(Problem::error(format!("sbatch has no option --{name}.")).about(name))
            }
        }
    }
    settings
}

/// An `sbatch` command, as Slurm's accounting keeps it: with its quotes gone.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct CommandLine {
    pub options: BTreeMap<String, String>,
    pub file: Option<String>,
}

pub fn command_line(text: &str) -> CommandLine {
    let word = |(index, text): (usize, &str)| words::Word {
        text: text.to_owned(),
        line: index,
        span: 0..0,
    };
    let all: Vec<words::Word> = text.split_whitespace().enumerate().skip(1).map(word).collect();
    let mut strays = Vec::new();
    let settings = getopt::parse(all.clone(), table::OPTIONS, &mut strays);
    // What follows the script's name is for the script.
    let end = strays.first().and_then(|stray| stray.line).unwrap_or(usize::MAX);
    let is_wrapped = settings.iter().any(|setting| setting.name == "wrap");
    let is_kept = |it: &Setting| {
        (is_wrapped || it.line < Some(end))
            && table::by_name(it.name).is_some_and(|known| known.fate == table::Fate::Translated)
    };
    CommandLine {
        options: settings
            .into_iter()
            .filter(is_kept)
            .map(|it| (it.name.to_owned(), it.value))
            .collect(),
        file: all.into_iter().find(|word| word.line == end && !is_wrapped).map(|word| word.text),
    }
}

/// The first line that is not blank, if it names an interpreter.
pub fn interpreter(script: &str) -> Option<&str> {
    Some(script.trim_start().lines().next()?.strip_prefix("#!")?.trim()).filter(|it| !it.is_empty())
}

fn replace_line(line: usize, text: impl Into<String>) -> Edit {
    Edit::ReplaceLine { line, text: text.into() }
}
