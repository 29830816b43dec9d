//! What "Run again" can change. A fix is offered only if the mended script passes the checks.

use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    job::Job,
    sbatch,
    submission::{Draft, Edit, Problem},
    units,
    units::TimeLimit,
    words,
};

use super::{failure, kept::Verdict};
use crate::{
    app::App,
    jobs::{sources, submit::review},
};

/// A partition, a QOS and a project can each allow less than the one before.
const MAX_TRIES: usize = 4;

pub(super) struct Fix {
    /// What follows "Run again".
    pub label: String,
    pub edits: Vec<Edit>,
}

pub(super) struct Workshop<'a> {
    pub app: &'a App,
    pub owner: &'a ClusterUser,
    pub job: &'a Job,
    pub draft: &'a Draft,
}

fn set(option: &str, value: String) -> Edit {
    Edit::Set { component: 0, option: option.to_owned(), value }
}

fn remove(option: &str) -> Edit {
    Edit::Remove { component: 0, option: option.to_owned() }
}

impl Workshop<'_> {
    pub async fn fix(&self, verdict: &Verdict) -> Option<Fix> {
        let fix = match verdict.diagnosis.cause.as_str() {
            "time_limit" => return self.more_time().await,
            "host_memory" => return self.more_memory().await,
            "node_failure" => self.other_node()?,
            "output_not_writable" => self.other_output().await?,
            "command_not_found" => self.module_for(verdict.subject.as_deref()?).await?,
            _ => return None,
        };
        self.errors(&fix.edits).await?.is_empty().then_some(fix)
    }

    /// `None` if the script cannot be checked at all.
    async fn errors(&self, edits: &[Edit]) -> Option<Vec<Problem>> {
        let mended = sources::edited(self.draft.clone(), edits);
        let examined = review::examine(self.app, self.owner, &mended).await.ok()?;
        Some(examined.assessment().problems.into_iter().filter(Problem::is_error).collect())
    }

    /// `wanted`, or the most below it that the checks let pass.
    async fn most_allowed(
        &self,
        option: &str,
        mut wanted: String,
        before: &[Edit],
    ) -> Option<String> {
        for _ in 0..MAX_TRIES {
            let errors = self.errors(&[before, &[set(option, wanted.clone())]].concat()).await?;
            let Some(first) = errors.into_iter().next() else { return Some(wanted) };
            match first.fix?.edit {
                Edit::Set { option: named, value, .. } if named == option => wanted = value,
                _ => return None,
            }
        }
        None
    }

    async fn more_time(&self) -> Option<Fix> {
        let old @ TimeLimit::Minutes(minutes) = self.job.time_limit? else { return None };
        // With a --time-min, Slurm could cut the limit back to what it was.
        let mut edits = vec![remove("time-min")];
        let twice = TimeLimit::Minutes(minutes.saturating_mul(2)).for_sbatch();
        let new: TimeLimit = self.most_allowed("time", twice, &edits).await?.parse().ok()?;

        edits.push(set("time", new.for_sbatch()));
        (new > old).then(|| Fix { label: format!("with {new}"), edits })
    }

    async fn more_memory(&self) -> Option<Fix> {
        let old = self.job.memory_mib? / self.job.nodes.max(1);
        let mut edits = vec![remove("mem-per-cpu"), remove("mem-per-gpu")];
        let twice = units::sbatch_size(old.saturating_mul(2));
        let new = units::mebibytes(&self.most_allowed("mem", twice, &edits).await?).ok()?;

        edits.push(set("mem", units::sbatch_size(new)));
        (new > old)
            .then(|| Fix { label: format!("with {} on each node", words::mebibytes(new)), edits })
    }

    fn other_node(&self) -> Option<Fix> {
        let node = failure::failed_node(self.job)?;
        let excluded = match self.draft.read().first().get("exclude") {
            Some(others) => format!("{others},{node}"),
            None => node.clone(),
        };
        Some(Fix {
            label: format!("without {node}"),
            edits: vec![remove("nodelist"), set("exclude", excluded)],
        })
    }

    async fn other_output(&self) -> Option<Fix> {
        let file = if self.job.is_of_array() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
        let path = self.job.output_path()?;
        let files = self.owner.files();
        let folder = if files.require_directory(&path).await.is_ok() {
            path.trim_end_matches('/').to_owned()
        } else {
            self.owner.home().await.ok()?
        };

        let edits = vec![remove("error"), set("output", format!("{folder}/{file}"))];
        Some(Fix { label: format!("with its output in {folder}"), edits })
    }

    async fn module_for(&self, command: &str) -> Option<Fix> {
        let site = self.app.published().await.ok()?;
        let packages = &site.software.get(self.owner.cluster.system.as_str())?.packages;
        let package = packages.iter().find(|package| package.name.eq_ignore_ascii_case(command))?;
        let (line, _) =
            package.commands().into_iter().rev().max_by_key(|(_, is_default)| *is_default)?;

        let script = sbatch::read(&self.draft.clone().folded().script).script;
        Some(Fix {
            edits: vec![loading(&script, command, &line)?],
            label: format!("with “{line}”"),
        })
    }
}

/// Puts `load` where nothing unloads the module before `command` runs. `None` if that cannot help.
fn loading(script: &str, command: &str, load: &str) -> Option<Edit> {
    // Only bash inherits the function `module` from a login.
    let is_bash = sbatch::interpreter(script)
        .is_none_or(|line| line.split([' ', '/']).any(|word| word == "bash"));
    if !is_bash {
        return None;
    }

    let run_first = Edit::RunFirst { command: load.to_owned() };
    let mut is_purged = false;
    let mut has_here_document = false;
    let mut is_continued = false;
    for (number, line) in (1..).zip(script.lines()) {
        let code = line.split('#').next().unwrap_or_default().trim_end();
        let words: Vec<&str> = code.split([' ', '\t', ';', '&', '|', '(', ')']).collect();
        let has = |names: &[&str]| words.iter().any(|word| names.contains(word));

        if has(&[command]) {
            // It was loaded already, or there is no room for a line in front of this one.
            if has(&["module", "ml"]) || (is_purged && (has_here_document || is_continued)) {
                return None;
            }
            // What follows a purge can be needed to find the module.
            let just_before = Edit::ReplaceLine { line: number, text: format!("{load}\n{line}") };
            return Some(if is_purged { just_before } else { run_first });
        }

        is_purged |= has(&["module", "ml"]) && has(&["purge", "reset", "restore", "clear"]);
        has_here_document |= code.contains("<<");
        is_continued = code.ends_with(['\\', '|']) || code.ends_with("&&");
    }
    (!is_purged).then_some(run_first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_loaded_where_it_stays_loaded() {
        for (before, after) in [
            ("gmx run", Some("\nmodule load gmx\ngmx run")),
            (
                "ml --force purge\ngmx\nmodule purge",
                Some("ml --force purge\nmodule load gmx\ngmx\nmodule purge"),
            ),
            ("ml purge\nml use x\ngmx", Some("ml purge\nml use x\nmodule load gmx\ngmx")),
            ("ml purge\nsrun \\\n  gmx", None),
            ("ml purge\n./calls-it.sh", None),
            ("module purge; gmx", None),
            ("module load gmx\ngmx", None),
        ] {
            let script = format!("#!/bin/bash\n{before}\n");
            let mended = loading(&script, "gmx", "module load gmx").map(|edit| edit.apply(&script));
            assert_eq!(mended, after.map(|body| format!("#!/bin/bash\n{body}\n")));
        }
        for script in ["#!/usr/bin/python3\nimport os", "#!/bin/tcsh\ngmx", "#!/bin/sh\ngmx"] {
            assert_eq!(loading(script, "gmx", "module load gmx"), None);
        }
    }
}
