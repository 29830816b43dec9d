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

use super::{failure, module_load, verdict::Verdict};
use crate::{
    app::App,
    jobs::{drafts, review},
};

/// A partition, a QOS and a project can each allow less than the one before.
const MAX_TRIES: usize = 4;

pub(super) struct Fix {
    /// The words that follow "Run again".
    pub label: String,
    pub edits: Vec<Edit>,
}

/// Tries changes to a failed job's draft against the checks.
pub(super) struct FixFinder<'a> {
    pub app: &'a App,
    pub owner: &'a ClusterUser,
    pub job: &'a Job,
    pub draft: &'a Draft,
}

impl FixFinder<'_> {
    pub async fn find(&self, verdict: &Verdict) -> Option<Fix> {
        let fix = match verdict.diagnosis.cause.as_str() {
            // These two run the checks as they search.
            "time_limit" => return self.more_time().await,
            "host_memory" => return self.more_memory().await,
            "node_failure" => self.other_node()?,
            "output_not_writable" => self.other_output().await?,
            "command_not_found" => self.module_for(verdict.subject.as_deref()?).await?,
            _ => return None,
        };

        let errors = self.errors_after(&fix.edits).await?;
        errors.is_empty().then_some(fix)
    }

    async fn more_time(&self) -> Option<Fix> {
        let old_limit = self.job.time_limit?;
        let TimeLimit::Minutes(minutes) = old_limit else { return None };

        // With a --time-min, Slurm could cut the limit back to what it was.
        let mut edits = vec![remove_option("time-min")];
        let doubled = TimeLimit::Minutes(minutes.saturating_mul(2)).for_sbatch();
        let allowed = self.highest_allowed("time", doubled, &edits).await?;
        let new_limit: TimeLimit = allowed.parse().ok()?;
        if new_limit <= old_limit {
            return None;
        }

        edits.push(set_option("time", new_limit.for_sbatch()));
        Some(Fix { label: format!("with {new_limit}"), edits })
    }

    async fn more_memory(&self) -> Option<Fix> {
        let old_mib = self.job.memory_mib? / self.job.nodes.max(1);

        let mut edits = vec![remove_option("mem-per-cpu"), remove_option("mem-per-gpu")];
        let doubled = units::sbatch_size(old_mib.saturating_mul(2));
        let allowed = self.highest_allowed("mem", doubled, &edits).await?;
        let new_mib = units::mebibytes(&allowed).ok()?;
        if new_mib <= old_mib {
            return None;
        }

        edits.push(set_option("mem", units::sbatch_size(new_mib)));
        Some(Fix { label: format!("with {} on each node", words::mebibytes(new_mib)), edits })
    }

    fn other_node(&self) -> Option<Fix> {
        let node = failure::failed_node(self.job)?;
        let excluded = match self.draft.read().first().get("exclude") {
            Some(others) => format!("{others},{node}"),
            None => node.clone(),
        };

        let edits = vec![remove_option("nodelist"), set_option("exclude", excluded)];
        Some(Fix { label: format!("without {node}"), edits })
    }

    async fn other_output(&self) -> Option<Fix> {
        let path = self.job.output_path()?;
        let is_folder = self.owner.files().require_directory(&path).await.is_ok();
        let folder = if is_folder {
            path.trim_end_matches('/').to_owned()
        } else {
            self.owner.home().await.ok()?
        };

        let file = if self.job.is_of_array() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
        let edits = vec![remove_option("error"), set_option("output", format!("{folder}/{file}"))];
        Some(Fix { label: format!("with its output in {folder}"), edits })
    }

    /// Loads the module of the package that is named like the missing command.
    async fn module_for(&self, command: &str) -> Option<Fix> {
        let site = self.app.published().await.ok()?;
        let packages = &site.software.get(self.owner.cluster.system.as_str())?.packages;
        let package = packages.iter().find(|package| package.name.eq_ignore_ascii_case(command))?;

        // The default version's line, or else the first.
        let load_lines = package.commands().into_iter();
        let (load_line, _) = load_lines.rev().max_by_key(|(_, is_default)| *is_default)?;

        let script = sbatch::read(&self.draft.clone().folded().script).script;
        let edit = module_load::edit_for(&script, command, &load_line)?;
        Some(Fix { label: format!("with “{load_line}”"), edits: vec![edit] })
    }

    /// The option's `wanted` value, or the highest below it that the checks let pass.
    async fn highest_allowed(
        &self,
        option: &str,
        mut wanted: String,
        other_edits: &[Edit],
    ) -> Option<String> {
        for _ in 0..MAX_TRIES {
            let mut edits = other_edits.to_vec();
            edits.push(set_option(option, wanted.clone()));

            let errors = self.errors_after(&edits).await?;
            let Some(error) = errors.into_iter().next() else { return Some(wanted) };

            match error.fix?.edit {
                Edit::Set { option: fixed, value, .. } if fixed == option => wanted = value,
                _ => return None,
            }
        }
        None
    }

    /// The errors of the edited draft. `None` if it cannot be checked at all.
    async fn errors_after(&self, edits: &[Edit]) -> Option<Vec<Problem>> {
        let mended = drafts::edited(self.draft.clone(), edits);
        let examined = review::examine(self.app, self.owner, &mended).await.ok()?;

        Some(examined.assessment().problems.into_iter().filter(Problem::is_error).collect())
    }
}

fn set_option(option: &str, value: String) -> Edit {
    Edit::Set { component: 0, option: option.to_owned(), value }
}

fn remove_option(option: &str) -> Edit {
    Edit::Remove { component: 0, option: option.to_owned() }
}
