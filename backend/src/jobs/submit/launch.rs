//! Giving a job the surroundings that it would have if it were submitted over SSH.

use std::collections::BTreeMap;

use hpc_portal_shared::{
    sbatch::{self, Options, Reading, values},
    submission::{Draft, Problem},
};
use hpc_portal_slurm::Submission;

use crate::{cluster::ClusterUser, web::AppError};

/// Where sbatch would have been run.
pub async fn directory(user: &ClusterUser, draft: &Draft) -> Result<String, AppError> {
    match draft.directory.as_deref().map(str::trim).unwrap_or_default() {
        path if path.contains(char::is_control) => Err(AppError::refused(vec![Problem::error(
            "The directory to submit from must be one line.",
        )])),
        path if path.starts_with('/') => Ok(values::path_from("/", path)),
        "~" => user.home().await,
        path => Ok(values::path_from(&user.home().await?, path.strip_prefix("~/").unwrap_or(path))),
    }
}

pub async fn submission(
    user: &ClusterUser,
    draft: &Draft,
    reading: Reading,
) -> Result<Submission, AppError> {
    let script = sbatch::edit::mended(&reading.script);
    let wants_nothing =
        reading.first().get("export").is_some_and(|list| list.eq_ignore_ascii_case("nil"));
    // What a sign-in starts with. Nothing comes from the portal's own environment.
    let mut environment: BTreeMap<String, String> = BTreeMap::new();
    if !wants_nothing {
        let defaults =
            [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("LANG", "C.UTF-8"), ("SHELL", "/bin/bash")];
        let own = [
            ("HOME", user.home().await?),
            ("USER", user.name.clone()),
            ("LOGNAME", user.name.clone()),
        ];
        environment.extend(defaults.map(|(name, value)| (name.to_owned(), value.to_owned())));
        environment.extend(user.cluster.settings.environment.clone());
        environment.extend(own.map(|(name, value)| (name.to_owned(), value)));
    }
    environment.extend(
        exports(reading.first())
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))),
    );
    Ok(Submission {
        script: if user.cluster.settings.login_shell && !wants_nothing {
            under_login_shell(&script)
        } else {
            script
        },
        directory: directory(user, draft).await?,
        components: reading.components,
        environment,
        mark: String::new(),
    })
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

pub fn check(reading: &Reading) -> Vec<Problem> {
    let setting = reading.first().blame(&["export"]);
    let is_from_login =
        |name: &str| ["PATH", "HOME", "USER", "LOGNAME", "LANG", "SHELL"].contains(&name);
    let problem = |(name, value): (&str, Option<&str>)| {
        match value {
        _ if name.is_empty() => Some(setting.error("--export: a variable needs a name in front of its =.")),
        None if !is_from_login(name) => Some(setting.warning(format!(
            "There is no shell to take {name} from, so it is set only if your login profile sets it. Write {name}=value."
        ))),
        Some(_) if name == "PATH" => Some(setting.warning("Your login profile may replace this PATH. Set it in the script instead.")),
        _ => None,
    }
    };
    exports(reading.first()).filter_map(problem).collect()
}

/// Makes the script start after the user's profile has run, which is where `module` comes from.
/// Only the first line changes, so line numbers in error messages stay true.
fn under_login_shell(script: &str) -> String {
    let (first, rest) = script.split_once('\n').unwrap_or((script, ""));
    let words: Vec<&str> = first.trim_start_matches("#!").split_whitespace().collect();
    let is_login = |word: &&str| {
        *word == "--login"
            || (word.starts_with('-') && !word.starts_with("--") && word.contains('l'))
    };
    let is_shell =
        |word: &str| matches!(word.rsplit('/').next(), Some("bash" | "sh" | "zsh" | "ksh"));
    match words.as_slice() {
        all if all.iter().skip_while(|word| !is_shell(word)).any(is_login) => script.to_owned(),
        [shell] if is_shell(shell) => format!("#!{shell} -l\n{rest}"),
        ["/usr/bin/env", "bash"] => format!("#!/bin/bash -l\n{rest}"),
        // A #! line has room for 255 bytes.
        _ if first.contains(['\'', '"', '\\', '$']) || first.len() > 190 => script.to_owned(),
        _ => format!(
            "#!/usr/bin/env -S /bin/bash -lc 'exec {} \"$0\" \"$@\"'\n{rest}",
            words.join(" ")
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_line_changes_and_only_once() {
        for (first, expected) in [
            ("#!/bin/bash", "#!/bin/bash -l"),
            ("#! /usr/bin/env bash", "#!/bin/bash -l"),
            ("#!/bin/bash -el", "#!/bin/bash -el"),
            ("#!/bin/bash -e", "#!/usr/bin/env -S /bin/bash -lc 'exec /bin/bash -e \"$0\" \"$@\"'"),
        ] {
            let changed = under_login_shell(&format!("{first}\nid\n"));
            assert_eq!(changed, format!("{expected}\nid\n"));
            assert_eq!(under_login_shell(&changed), changed);
        }
    }

    #[test]
    fn a_quoted_export_keeps_its_commas() {
        let reading = sbatch::read("#!/bin/sh\n#SBATCH --export=\"ALL,'A=1,2',B=x=y,C\"");
        let found: Vec<_> = exports(reading.first()).collect();
        assert_eq!(found, [("A", Some("1,2")), ("B", Some("x=y")), ("C", None)]);
    }
}
