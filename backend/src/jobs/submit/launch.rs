//! Giving a job the surroundings that it would have if it were submitted over SSH.

use std::collections::BTreeMap;

use hpc_portal_base::config::ClusterSettings;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    sbatch,
    sbatch::{Options, Reading, plugins::PluginEffect, values},
    submission::{Draft, Edit, Problem, arguments},
};
use hpc_portal_slurm::{Submission, Version};

use super::launcher::{Launcher, Login};
use crate::failure::Failure;

/// Where sbatch would have been run.
pub async fn directory(user: &ClusterUser, draft: &Draft) -> Result<String, Failure> {
    match draft.directory.as_deref().map(str::trim).unwrap_or_default() {
        path if path.contains(char::is_control) => Err(Failure::refused(vec![Problem::error(
            "The directory to submit from must be one line.",
        )])),
        path if path.starts_with('/') => Ok(values::path_from("/", path)),
        "~" => Ok(user.home().await?),
        path => Ok(values::path_from(&user.home().await?, path.strip_prefix("~/").unwrap_or(path))),
    }
}

/// What is sent to Slurm.
pub struct Launch {
    pub submission: Submission,
    /// Empty where the launcher carries them.
    pub arguments: Vec<String>,
}

pub async fn prepare(
    user: &ClusterUser,
    draft: &Draft,
    reading: Reading,
    version: Version,
) -> Result<Launch, Failure> {
    let settings = &user.cluster.settings;
    let wants_nothing = export_keyword(reading.first(), "nil");
    let base = if wants_nothing { BTreeMap::new() } else { base_environment(user).await? };
    let exported: BTreeMap<String, String> = exports(reading.first())
        .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
        .collect();

    let mut environment = base.clone();
    environment.extend(exported.clone());
    for setting in &reading.plugin_settings {
        environment.insert(setting.declared.variable(), setting.value.clone());
    }

    let (for_slurm, for_launcher): (&[String], &[String]) =
        if version.carries_arguments() { (&draft.arguments, &[]) } else { (&[], &draft.arguments) };
    let launcher = Launcher {
        login: login(&reading, settings),
        seconds: settings.login_seconds.get(),
        base: &base,
        exported: exported.keys().map(String::as_str).collect(),
        arguments: for_launcher,
    };

    let submission = Submission {
        script: launcher.wrap(sbatch::edit::mended(&reading.script)),
        directory: directory(user, draft).await?,
        components: with_site_defaults(reading, settings).components,
        environment,
        mark: String::new(),
    };
    Ok(Launch { submission, arguments: for_slurm.to_vec() })
}

/// What a login starts with. Nothing comes from the portal's own environment.
async fn base_environment(user: &ClusterUser) -> Result<BTreeMap<String, String>, Failure> {
    let defaults =
        [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("LANG", "C.UTF-8"), ("SHELL", "/bin/bash")];
    let own = [
        ("HOME", user.home().await?),
        ("USER", user.name.clone().into()),
        ("LOGNAME", user.name.clone().into()),
    ];

    let mut environment = BTreeMap::new();
    environment.extend(defaults.map(|(name, value)| (name.to_owned(), value.to_owned())));
    environment.extend(user.cluster.settings.environment.clone());
    environment.extend(own.map(|(name, value)| (name.to_owned(), value)));
    Ok(environment)
}

fn login(reading: &Reading, settings: &ClusterSettings) -> Login {
    let options = reading.first();
    if !settings.login_shell || export_keyword(options, "nil") || runs_in_container(reading) {
        return Login::None;
    }

    // When --export passes nothing of the submitting shell on, Slurm makes a plain login itself.
    let takes_from_shell = !options.has("export")
        || export_keyword(options, "all")
        || exports(options).any(|(_, value)| value.is_none());
    if takes_from_shell { Login::Interactive } else { Login::Plain }
}

fn runs_in_container(reading: &Reading) -> bool {
    let mut effects = reading.plugin_settings.iter().map(|setting| setting.declared.effect);
    reading.first().has("container") || effects.any(|effect| effect == PluginEffect::Container)
}

/// Adds what sbatch reads from `slurm.conf` by itself.
fn with_site_defaults(mut reading: Reading, settings: &ClusterSettings) -> Reading {
    for component in 0..reading.components.len() {
        if settings.enforce_gres_binding && !reading.components[component].has("gres-flags") {
            let option = "gres-flags".to_owned();
            let value = "enforce-binding".to_owned();
            reading = reading.after(&Edit::Set { component, option, value });
        }
    }
    reading
}

fn export_keyword(options: &Options, keyword: &str) -> bool {
    let list = options.get("export").unwrap_or_default();
    list.split(',').any(|entry| entry.eq_ignore_ascii_case(keyword))
}

/// The entries of `--export`. One without a value names a variable of the submitting shell.
fn exports(options: &Options) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut quote = None;
    let entries = options.get("export").unwrap_or_default().split(move |c: char| {
        if matches!(c, '"' | '\'') && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        c == ',' && quote.is_none()
    });
    let is_keyword = |entry: &&str| {
        ["", "all", "none", "nil"].iter().any(|word| word.eq_ignore_ascii_case(entry))
    };
    let entries = entries.filter(move |entry| !is_keyword(entry)).map(|entry| {
        match entry.starts_with(['"', '\'']) {
            true => entry.trim_matches(['"', '\'']),
            false => entry,
        }
    });
    entries.map(|entry| {
        entry.split_once('=').map_or((entry, None), |(name, value)| (name, Some(value)))
    })
}

pub fn check(draft: &Draft, reading: &Reading) -> Vec<Problem> {
    let mut problems = Vec::from_iter(arguments::check(&draft.arguments));

    let setting = reading.first().blame(&["export"]);
    for (name, value) in exports(reading.first()) {
        let is_always_set = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "SHELL"].contains(&name);
        if name.is_empty() {
            problems.push(setting.error("--export: a variable needs a name in front of its =."));
        } else if value.is_none() && !is_always_set {
            problems.push(setting.warning(format!(
                "There is no shell to take {name} from, so it is set only if your login profile sets it. Write {name}=value."
            )));
        }
    }
    problems
}

/// The launcher carries the arguments where Slurm cannot, but it does not run in a container.
pub fn lost_arguments(draft: &Draft, reading: &Reading, version: Version) -> Option<Problem> {
    let is_lost =
        !version.carries_arguments() && !draft.arguments.is_empty() && runs_in_container(reading);
    is_lost.then(|| {
        Problem::error(
            "This Slurm's web interface cannot give arguments to a script in a container. Write them into the script.",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_export_keeps_its_commas() {
        let reading = sbatch::read("#!/bin/sh\n#SBATCH --export=\"ALL,'A=1,2',B=x=y,C\"");
        let found: Vec<_> = exports(reading.first()).collect();
        assert_eq!(found, [("A", Some("1,2")), ("B", Some("x=y")), ("C", None)]);
    }
}
