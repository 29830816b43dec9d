//! Batch scripts, read as sbatch reads them. slurmrestd ignores their directives.

mod command_line;
pub mod edit;
mod foreign;
mod getopt;
mod header;
mod layout;
mod mend;
mod options;
mod pitfalls;
pub mod plugins;
pub mod table;
#[cfg(test)]
mod tests;
mod typography;
mod typos;
pub mod values;
pub mod words;

use std::collections::BTreeMap;

pub use command_line::{CommandLine, command_line, command_line_of, command_line_on};
pub use layout::{Layout, Rules};
pub use options::{Options, Setting};

use self::plugins::{PluginOption, PluginSetting};
use crate::{
    hostlist,
    submission::{Edit, Problem},
    words::{count, grouped},
};

const MAX_PROBLEMS: usize = 100;

/// A script, and what it asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// The mended script, with the lines where they were.
    pub script: String,
    /// The job's options, or those of each part of a heterogeneous job.
    pub components: Vec<Options>,
    /// The options of the site's plugins. They hold for all components, and a later one wins.
    pub plugin_settings: Vec<PluginSetting>,
    pub problems: Vec<Problem>,
    /// The long options that were given beside the script.
    command_line: BTreeMap<String, String>,
    /// The options of the site's plugins that the script was read with.
    declared: Vec<PluginOption>,
}

impl Reading {
    pub fn first(&self) -> &Options {
        &self.components[0]
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }

    /// The same job once the edit is made.
    pub fn after(&self, edit: &Edit) -> Self {
        let mut command_line = self.command_line.clone();
        if let Edit::Set { option, .. } | Edit::Remove { option, .. } = edit {
            command_line.remove(option);
        }
        read_on(&self.declared, &edit.apply(&self.script), &command_line)
    }
}

pub fn read(script: &str) -> Reading {
    read_with(script, &BTreeMap::new())
}

/// Reads a script together with the long options in `command_line`, which win over its own.
pub fn read_with(typed: &str, command_line: &BTreeMap<String, String>) -> Reading {
    read_on(&[], typed, command_line)
}

/// Reads a script as `read_with` does, on a site whose plugins add the `declared` options.
pub fn read_on(
    declared: &[PluginOption],
    typed: &str,
    command_line: &BTreeMap<String, String>,
) -> Reading {
    let mut problems = Vec::new();
    let script = mend::mend(typed, &mut problems);

    let mut plugin_settings = Vec::new();
    let mut setting_lists = Vec::new();
    for mut words in header::component_words(&script, &mut problems) {
        plugin_settings.extend(plugins::take_settings(&mut words, declared, &mut problems));
        typos::take_misspelt(&mut words, &script, declared, &mut problems);
        setting_lists.push(getopt::parse(words, table::OPTIONS, &mut problems));
    }

    let mut given = Vec::new();
    for (name, value) in command_line {
        if let Some(option) = table::by_name(name) {
            given.push(Setting::new(option.name, value, None));
            continue;
        }
        match given_plugin_setting(name, value, declared) {
            Ok(setting) => plugin_settings.push(setting),
            Err(problem) => problems.push(problem.about(name)),
        }
    }

    let first_list = &mut setting_lists[0];
    let ignores_pbs = first_list.iter().chain(&given).any(|setting| setting.name == "ignore-pbs");
    if !ignores_pbs {
        first_list.extend(foreign::settings(&script, &mut problems));
    }
    first_list.extend(given);

    let mut components: Vec<Options> = Vec::new();
    for settings in setting_lists {
        components.push(Options::new(components.last(), settings, &mut problems));
    }

    problems.extend(too_many_hosts(&components));
    problems.extend(plugins::steps_only_warning(&plugin_settings));
    pitfalls::check_commands(&script, &mut problems);
    problems.sort_by_key(|problem| (problem.severity, problem.line));
    truncate_problems(&mut problems);

    Reading {
        script,
        components,
        plugin_settings,
        problems,
        command_line: command_line.clone(),
        declared: declared.to_vec(),
    }
}

/// The error for host lists that are too long in all. Each list has a limit of its own, but a
/// heterogeneous job has lists in every component.
fn too_many_hosts(components: &[Options]) -> Option<Problem> {
    let lists =
        components.iter().flat_map(|options| [options.get("nodelist"), options.get("exclude")]);
    let names: u64 = lists.flatten().filter_map(|list| hostlist::count(list).ok()).sum();
    if names <= hostlist::MAX_NAMES {
        return None;
    }

    let limit = grouped(hostlist::MAX_NAMES);
    Some(Problem::error(format!("A job's host lists can hold at most {limit} names in all.")))
}

/// Keeps the first problems and counts the rest, because a wrong file has a problem on every line.
/// Errors come first, so one is always among those kept.
fn truncate_problems(problems: &mut Vec<Problem>) {
    if problems.len() <= MAX_PROBLEMS {
        return;
    }

    let rest = count((problems.len() - MAX_PROBLEMS) as u64, "more problem");
    problems.truncate(MAX_PROBLEMS);
    problems.push(Problem::warning(format!("The script has {rest}.")));
}

fn given_plugin_setting(
    name: &str,
    value: &str,
    declared: &[PluginOption],
) -> Result<PluginSetting, Problem> {
    let Some(option) = declared.iter().find(|known| known.option == name) else {
        let unknown = || Problem::error(format!("sbatch has no option --{name}."));
        return Err(plugins::undeclared_error(name).unwrap_or_else(unknown));
    };

    let value = if value.is_empty() { None } else { Some(value) };
    PluginSetting::new(option, value, None).map_err(Problem::error)
}

/// The first line that is not blank, if it names an interpreter.
pub fn interpreter(script: &str) -> Option<&str> {
    let first_line = script.trim_start().lines().next()?;
    let command = first_line.strip_prefix("#!")?.trim();

    if command.is_empty() { None } else { Some(command) }
}

fn replace_line(line: usize, text: impl Into<String>) -> Edit {
    Edit::ReplaceLine { line, text: text.into() }
}
