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
mod slips;
pub mod table;
#[cfg(test)]
mod tests;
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
};

const MAX_PROBLEMS: usize = 100;

/// A script, and what it asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// Mended, with the lines where they were.
    pub script: String,
    /// One, or one for each part of a heterogeneous job.
    pub components: Vec<Options>,
    /// The options of the site's plugins. They hold for all components, and a later one wins.
    pub plugin_settings: Vec<PluginSetting>,
    pub problems: Vec<Problem>,
    /// What the script was read with.
    given: BTreeMap<String, String>,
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
        let mut given = self.given.clone();
        if let Edit::Set { option, .. } | Edit::Remove { option, .. } = edit {
            given.remove(option);
        }
        read_on(&self.declared, &edit.apply(&self.script), &given)
    }
}

pub fn read(script: &str) -> Reading {
    read_with(script, &BTreeMap::new())
}

/// `command_line` holds long options, which win over the script's.
pub fn read_with(typed: &str, command_line: &BTreeMap<String, String>) -> Reading {
    read_on(&[], typed, command_line)
}

/// As `read_with`, on a site whose plugins add the `declared` options.
pub fn read_on(
    declared: &[PluginOption],
    typed: &str,
    command_line: &BTreeMap<String, String>,
) -> Reading {
    let mut problems = Vec::new();
    let script = mend::mend(typed, &mut problems);

    let mut plugin_settings = Vec::new();
    let mut lists = Vec::new();
    for mut words in header::words(&script, &mut problems) {
        plugin_settings.extend(plugins::take(&mut words, declared, &mut problems));
        slips::take_misspelt(&mut words, &script, declared, &mut problems);
        lists.push(getopt::parse(words, table::OPTIONS, &mut problems));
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
    if !lists[0].iter().chain(&given).any(|setting| setting.name == "ignore-pbs") {
        lists[0].extend(foreign::settings(&script, &mut problems));
    }
    lists[0].extend(given);

    let mut components: Vec<Options> = Vec::new();
    for list in lists {
        components.push(Options::new(components.last(), list, &mut problems));
    }

    problems.extend(too_many_hosts(&components));
    problems.extend(plugins::reaches_only_steps(&plugin_settings));
    pitfalls::in_commands(&script, &mut problems);
    problems.sort_by_key(|problem| (problem.severity, problem.line));
    keep_first(&mut problems);
    Reading {
        script,
        components,
        plugin_settings,
        problems,
        given: command_line.clone(),
        declared: declared.to_vec(),
    }
}

/// Each list has a limit of its own, but a heterogeneous job has lists in every component.
fn too_many_hosts(components: &[Options]) -> Option<Problem> {
    let lists =
        components.iter().flat_map(|options| [options.get("nodelist"), options.get("exclude")]);
    let names: u64 = lists.flatten().filter_map(|list| hostlist::count(list).ok()).sum();

    (names > hostlist::MAX_NAMES).then(|| {
        let most = crate::words::grouped(hostlist::MAX_NAMES);
        Problem::error(format!("A job's host lists can hold at most {most} names in all."))
    })
}

/// A wrong file has a problem on every line. Errors come first, so one is always among those kept.
fn keep_first(problems: &mut Vec<Problem>) {
    if problems.len() > MAX_PROBLEMS {
        let rest = crate::words::count((problems.len() - MAX_PROBLEMS) as u64, "more problem");
        problems.truncate(MAX_PROBLEMS);
        problems.push(Problem::warning(format!("The script has {rest}.")));
    }
}

fn given_plugin_setting(
    name: &str,
    value: &str,
    declared: &[PluginOption],
) -> Result<PluginSetting, Problem> {
    let Some(option) = declared.iter().find(|known| known.option == name) else {
        let unknown = || Problem::error(format!("sbatch has no option --{name}."));
        return Err(plugins::undeclared(name).unwrap_or_else(unknown));
    };

    let value = Some(value).filter(|value| !value.is_empty());
    PluginSetting::new(option, value, None).map_err(Problem::error)
}

/// The first line that is not blank, if it names an interpreter.
pub fn interpreter(script: &str) -> Option<&str> {
    Some(script.trim_start().lines().next()?.strip_prefix("#!")?.trim()).filter(|it| !it.is_empty())
}

fn replace_line(line: usize, text: impl Into<String>) -> Edit {
    Edit::ReplaceLine { line, text: text.into() }
}
