//! The variables that a job starts with, and the kind of login that adds to them.

use std::collections::BTreeMap;

use hpc_portal_base::config::ClusterSettings;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::sbatch::{Options, Reading, plugins::PluginEffect};

use super::launcher::Login;
use crate::failure::Failure;

const DEFAULT_VARIABLES: [(&str, &str); 3] =
    [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("LANG", "C.UTF-8"), ("SHELL", "/bin/bash")];
/// The entries of `--export` that name no variable.
const EXPORT_KEYWORDS: [&str; 4] = ["", "all", "none", "nil"];
const QUOTES: [char; 2] = ['"', '\''];

/// The variables that a login starts with, which are none under `--export=NIL`. Nothing comes from
/// the portal's own environment.
pub(super) async fn base_environment(
    user: &ClusterUser,
    options: &Options,
) -> Result<BTreeMap<String, String>, Failure> {
    let mut environment = BTreeMap::new();
    if has_export_keyword(options, "nil") {
        return Ok(environment);
    }

    environment.extend(DEFAULT_VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned())));
    environment.extend(user.cluster.settings.environment.clone());

    environment.insert("HOME".to_owned(), user.home().await?);
    environment.insert("USER".to_owned(), user.name.to_string());
    environment.insert("LOGNAME".to_owned(), user.name.to_string());
    Ok(environment)
}

pub(super) fn login_kind(reading: &Reading, settings: &ClusterSettings) -> Login {
    let options = reading.first();
    if !settings.login_shell || has_export_keyword(options, "nil") || runs_in_container(reading) {
        return Login::None;
    }

    // When --export passes nothing of the submitting shell on, Slurm makes a plain login itself.
    let takes_from_shell = !options.has("export")
        || has_export_keyword(options, "all")
        || exports(options).any(|(_, value)| value.is_none());
    if takes_from_shell { Login::Interactive } else { Login::Plain }
}

pub(super) fn runs_in_container(reading: &Reading) -> bool {
    let mut effects = reading.plugin_settings.iter().map(|setting| setting.declared.effect);
    reading.first().has("container") || effects.any(|effect| effect == PluginEffect::Container)
}

fn has_export_keyword(options: &Options, keyword: &str) -> bool {
    let list = options.get("export").unwrap_or_default();
    list.split(',').any(|entry| entry.eq_ignore_ascii_case(keyword))
}

/// The names and values in `--export`. An entry without a value names a variable of the submitting
/// shell.
pub(super) fn exports(options: &Options) -> impl Iterator<Item = (&str, Option<&str>)> {
    let list = options.get("export").unwrap_or_default();
    let is_keyword =
        |entry: &str| EXPORT_KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(entry));

    split_outside_quotes(list).filter(move |entry| !is_keyword(entry)).map(parse_export)
}

/// Splits a list at the commas that are not in quotes.
fn split_outside_quotes(list: &str) -> impl Iterator<Item = &str> {
    let mut open_quote = None;

    list.split(move |letter: char| {
        if open_quote == Some(letter) {
            open_quote = None;
        } else if open_quote.is_none() && QUOTES.contains(&letter) {
            open_quote = Some(letter);
        }
        letter == ',' && open_quote.is_none()
    })
}

fn parse_export(entry: &str) -> (&str, Option<&str>) {
    let entry = if entry.starts_with(QUOTES) { entry.trim_matches(QUOTES) } else { entry };

    match entry.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (entry, None),
    }
}

#[cfg(test)]
mod tests {
    use hpc_portal_shared::sbatch;

    use super::*;

    #[test]
    fn a_quoted_export_keeps_its_commas() {
        let reading = sbatch::read("#!/bin/sh\n#SBATCH --export=\"ALL,'A=1,2',B=x=y,C\"");

        let entries: Vec<_> = exports(reading.first()).collect();

        assert_eq!(entries, [("A", Some("1,2")), ("B", Some("x=y")), ("C", None)]);
    }
}
