//! What sbatch accepts, although it rarely does what was meant.

use super::{
    Setting, replace_line, typography,
    words::{self, Line},
};
use crate::{submission::Problem, units::whole_number, words::duration};

/// Less memory than this many MiB is most often a number of gigabytes that lacks its G.
const MIN_LIKELY_MEBIBYTES: u64 = 100;
const MAX_COMMAND_WARNINGS: usize = 10;

/// Variables, and the patterns that stand for the same in a file's name.
const FILE_NAME_PATTERNS: [(&str, &str); 6] = [
    ("USER", "%u"),
    ("SLURM_JOB_ID", "%j"),
    ("SLURM_JOBID", "%j"),
    ("SLURM_JOB_NAME", "%x"),
    ("SLURM_ARRAY_JOB_ID", "%A"),
    ("SLURM_ARRAY_TASK_ID", "%a"),
];

/// Points out odd characters in commands. There they may be meant, so they are left as they are.
pub(super) fn check_commands(script: &str, problems: &mut Vec<Problem>) {
    let suspects = words::lines(script).filter(|line| !line.text.is_ascii() && line.is_command());
    let warnings = suspects.filter_map(|line| odd_typography(&line));
    problems.extend(warnings.take(MAX_COMMAND_WARNINGS));
}

fn odd_typography(line: &Line) -> Option<Problem> {
    let hyphens = |name: &str| if name.len() > 2 { "--" } else { "-" };
    let (plain, oddity) = typography::make_plain(line.text, hyphens);
    if plain == line.text {
        return None;
    }

    let message = format!("This command has {oddity}, as text from a web page often does.");
    let fix = replace_line(line.number, plain);
    Some(Problem::warning(message).at_line(line.number).with_fix("Make it plain", fix))
}

/// The warning for a variable or a `~` in a directive, where no shell expands it.
pub(super) fn unexpanded(setting: &Setting) -> Option<Problem> {
    let Setting { name, value, .. } = setting;
    let is_file = matches!(*name, "output" | "error" | "input");
    let has_tilde = (is_file || *name == "chdir") && value.starts_with('~');
    if setting.line.is_none() || !(has_variable(value) || has_tilde) {
        return None;
    }

    let problem = setting.warning(format!(
        "Nothing is expanded in a directive, so Slurm takes “{value}” letter for letter."
    ));
    let meant = variables_to_patterns(value);
    if !is_file || meant == *value {
        return Some(problem);
    }
    Some(problem.with_fix(format!("Use {meant}"), setting.change_to(&meant)))
}

fn has_variable(value: &str) -> bool {
    let starts_variable = |first: char| first.is_ascii_alphabetic() || "_{(".contains(first);
    value.split('$').skip(1).any(|after_dollar| after_dollar.starts_with(starts_variable))
}

fn variables_to_patterns(file_name: &str) -> String {
    let mut pieces = file_name.split('$');
    let mut meant = pieces.next().unwrap_or_default().to_owned();

    for after_dollar in pieces {
        let (variable, rest) = split_variable(after_dollar);
        match FILE_NAME_PATTERNS.iter().find(|(known, _)| *known == variable) {
            Some((_, pattern)) => meant.extend([pattern, rest]),
            None => meant.extend(["$", after_dollar]),
        }
    }
    meant
}

/// Splits the text after a `$` into the variable's name and what follows it.
fn split_variable(text: &str) -> (&str, &str) {
    if let Some(parts) = text.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
        return parts;
    }

    // An underscore ends the name, because `$USER_log` is mostly meant as `${USER}_log`.
    let is_whole_word = |variable: &&str| {
        let rest = text.strip_prefix(variable);
        rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_alphanumeric()))
    };
    let variable = FILE_NAME_PATTERNS.map(|(variable, _)| variable).into_iter().find(is_whole_word);

    text.split_at(variable.map_or(0, str::len))
}

/// The warning for a size or a time that Slurm reads in a smaller unit than people mostly mean.
pub(super) fn small_unit(setting: &Setting) -> Option<Problem> {
    match setting.name {
        "mem" | "mem-per-cpu" | "mem-per-gpu" => size_without_unit(setting),
        "time" => time_without_hours(setting),
        _ => None,
    }
}

fn size_without_unit(setting: &Setting) -> Option<Problem> {
    let Setting { name, value, .. } = setting;
    let size = whole_number(value)?;
    if !(1..MIN_LIKELY_MEBIBYTES).contains(&size) {
        return None;
    }

    let problem = setting.warning(format!("Without a unit, --{name}={value} is {size} MiB."));
    let meant = format!("{size}G");
    Some(problem.with_fix(format!("Use {meant}"), setting.change_to(&meant)))
}

fn time_without_hours(setting: &Setting) -> Option<Problem> {
    let value = &setting.value;
    let (minutes, seconds) = value.split_once(':')?;
    let seconds = whole_number(seconds)?;
    if minutes.len() != 1 || seconds >= 60 {
        return None;
    }

    let total = duration(whole_number(minutes)? * 60 + seconds);
    let problem = setting.warning(format!("--time={value} is minutes and seconds: {total}."));
    let meant = format!("{value}:00");
    Some(problem.with_fix(format!("Use {meant}"), setting.change_to(&meant)))
}
