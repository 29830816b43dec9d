//! Holding the scripts and the `module load` lines in the docs against the live systems.

use std::{collections::BTreeSet, ops::Bound};

use hpc_portal_markup::pattern;
use hpc_portal_shared::{
    sbatch,
    submission::{Offer, Problem},
};

use super::overview::BrokenItem;
use crate::{
    app::App,
    content::{
        Published, markdown,
        records::{Kind, link},
    },
};

const MAX_SCRIPTS_PER_PAGE: usize = 50;

#[derive(Default)]
pub struct Examples {
    pub broken: Vec<BrokenItem>,
    /// Why some examples could not be checked.
    pub unchecked: Vec<String>,
}

pub fn check(app: &App, site: &Published) -> Examples {
    let mut examples = Examples::default();

    let offers =
        offers(app, site).map_err(|reason| examples.unchecked.push(reason)).unwrap_or_default();
    let modules = module_names(site);
    if modules.is_empty() {
        examples
            .unchecked
            .push("No list of modules is published, so modules are not checked.".to_owned());
    }

    let has_examples =
        |body: &str| ["#SBATCH", "module ", "ml "].iter().any(|word| body.contains(word));
    for (slug, doc) in site.docs.iter().filter(|(_, doc)| has_examples(&doc.body)) {
        let outline = markdown::outline(site, None, &doc.body);
        let scripts = (1..).zip(&outline.scripts).take(MAX_SCRIPTS_PER_PAGE);

        let mut faults: Vec<String> = scripts
            .filter_map(|(number, script)| {
                Some(format!("Script {number}: {}", refusal(script, &offers)?))
            })
            .collect();

        if !modules.is_empty() {
            let mut missing = loaded_modules(&outline.module_lines);
            missing.retain(|name| !exists(name, &modules));
            faults.extend(missing.iter().map(|name| format!("No system has the module {name}.")));
        }

        if !faults.is_empty() {
            let own_url = doc.source.as_ref().and_then(|source| source.edit_url.clone());
            let edit_url = own_url.unwrap_or_else(|| link(Kind::Doc, "edit", slug));
            examples.broken.push(BrokenItem { title: doc.title.clone(), edit_url, faults });
        }
    }
    examples
}

/// Each system's name and offer. A script may be meant for any, so all must be known.
fn offers<'a>(app: &'a App, site: &'a Published) -> Result<Vec<(&'a str, Offer)>, String> {
    if app.clusters.is_empty() {
        return Err("No system has a Slurm, so scripts are not checked.".to_owned());
    }

    let mut offers = Vec::new();
    for (system, cluster) in &app.clusters {
        let name = site.system_name(system);
        let unknown =
            || format!("Slurm does not show the nodes of {name} now, so scripts are not checked.");

        offers.push((name, cluster.offer_to_anyone().ok_or_else(unknown)?));
    }
    Ok(offers)
}

/// Why the systems refuse a script, if each does.
fn refusal(script: &str, offers: &[(&str, Offer)]) -> Option<String> {
    let reading = sbatch::read(script);
    let lines: Vec<&str> = reading.script.lines().collect();

    // A reader replaces a placeholder, and has accounts and reservations of their own.
    let is_real = |problem: &Problem| {
        let line = problem.line.and_then(|number| lines.get(number.checked_sub(1)?));
        let is_personal =
            matches!(problem.option.as_deref(), Some("account" | "reservation" | "qos"));

        problem.is_error() && !is_personal && line.is_some_and(|line| !has_placeholder(line))
    };

    let mut reasons = Vec::new();
    for (system, offer) in offers {
        let problem = offer.assess(&reading).problems.into_iter().find(is_real)?;
        reasons.push(format!("{system} would refuse line {}. {}", problem.line?, problem.message));
    }
    (!reasons.is_empty()).then(|| reasons.join(" "))
}

fn has_placeholder(text: &str) -> bool {
    pattern!(r"[<>{$…]|\.\.\.|(?i:xxx)|[= ]\[|[= /:][A-Z_]{2,}(?::[A-Z]{2})* *$").is_match(text)
}

/// Every module of every system.
fn module_names(site: &Published) -> BTreeSet<&str> {
    let packages = site.software.values().flat_map(|catalogue| &catalogue.packages);
    let lines = packages.flat_map(|package| package.modules.iter().chain([&package.name]));

    lines.flat_map(|line| line.split_whitespace()).collect()
}

/// Lmod also takes the start of a version: `gcc/12` loads `gcc/12.2`.
fn exists(name: &str, modules: &BTreeSet<&str>) -> bool {
    let later = modules.range::<str, _>((Bound::Included(name), Bound::Unbounded));
    let mut endings = later.map_while(|module| module.strip_prefix(name));

    endings.any(|ending| {
        ending.is_empty()
            || ending.starts_with('/')
            || (name.contains('/') && ending.starts_with(['.', '-']))
    })
}

/// The modules that the lines load, up to one that adds a folder of other modules.
fn loaded_modules(lines: &[String]) -> BTreeSet<&str> {
    let command = pattern!(
        r"(?:^|[$>%;&] *|^ +)(?:(?:module|ml) +(?:-[a-z-]+ +)*(?:load|add)|ml) +([^#;&|]+)"
    );
    let other_commands = [
        "av", "avail", "help", "keyword", "list", "purge", "reset", "restore", "save", "show",
        "spider", "swap", "unload", "whatis",
    ];
    let mut names = BTreeSet::new();

    for line in
        lines.iter().take_while(|line| !line.contains("module use ") && !line.contains("ml use "))
    {
        for arguments in command.captures_iter(line).filter_map(|found| found.get(1)) {
            let words: Vec<&str> = arguments.as_str().split_whitespace().collect();
            if words.iter().any(|word| other_commands.contains(word))
                || arguments.as_str().contains(['<', '['])
            {
                continue;
            }

            let is_name = |word: &&str| {
                pattern!(r"^[A-Za-z0-9][A-Za-z0-9_./+-]*$").is_match(word) && !word.contains("...")
            };
            names.extend(words.into_iter().filter(is_name).map(|name| name.trim_end_matches('/')));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_a_line_really_loads_are_looked_for() {
        let lines = [
            "$ module load gcc/12 openmpi  # the compilers",
            "module purge; ml -old fftw",
            "ml spider python",
            "module load <your module> $EXTRA",
            "# module load commented",
            "cat config.yaml file",
            "module use ~/modules",
            "module load own",
        ];
        let lines = lines.map(str::to_owned);

        assert_eq!(Vec::from_iter(loaded_modules(&lines)), ["fftw", "gcc/12", "openmpi"]);

        let modules = BTreeSet::from(["gcc/12.2", "gcc-native/1"]);
        let found = ["gcc", "gcc/12", "gcc/12.2", "gcc/1", "gc"].map(|name| exists(name, &modules));
        assert_eq!(found, [true, true, true, false, false]);
    }
}
