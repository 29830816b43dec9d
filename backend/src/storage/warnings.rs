//! What the home page and the composer say of storage.

use std::time::Duration;

use futures_util::future::try_join_all;
use hpc_portal_base::clock::DAY;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{sbatch::Reading, submission::Problem, system::StorageTier};

use super::{
    paths,
    purge::{self, CheckPolicy},
    quotas,
    reader::Reader,
    tiers,
};
use crate::{
    app::App,
    content::{Published, records::system::tier_rules},
};

const HOME_PAGE_CHECK: CheckPolicy =
    CheckPolicy { max_age_seconds: DAY as u64, timeout: Duration::from_secs(2) };
const COPY_COMMANDS: [&str; 5] = ["cp ", "mv ", "rsync ", "scp ", "tar "];

/// The home page's warnings about files that will be purged.
pub async fn of_purges(reader: Reader<'_>) -> sqlx::Result<Vec<String>> {
    let purged = tiers::purged(reader);
    let checks = purged.iter().map(|(user, tier)| purge_warning(reader.app, user, tier));

    Ok(try_join_all(checks).await?.into_iter().flatten().collect())
}

/// The warning for one tier. It is scanned once a day. In between, the file system is asked only
/// whether a known warning still holds, so most visits cost it nothing.
async fn purge_warning(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
) -> sqlx::Result<Option<String>> {
    let current = purge::current_list(app, user, tier, HOME_PAGE_CHECK).await?;
    Ok(current.and_then(|list| purge::warning_with_gap(app, &list)))
}

/// The warnings for a job that is about to be submitted from `directory`.
pub async fn for_job(
    app: &App,
    site: &Published,
    user: &ClusterUser,
    reading: &Reading,
    directory: Option<String>,
) -> Vec<Problem> {
    let system = &user.cluster.system;

    let mut warnings = match quotas::on_system(app, system, &user.name, Some(user)).await {
        Ok(quotas) => quotas.warnings(),
        Err(cause) => {
            tracing::warn!(%cause, "cannot read quotas");
            vec!["Your quotas are not checked: the portal cannot read them now.".to_owned()]
        }
    };

    let directory = reading.first().working_directory(directory.as_deref().unwrap_or("/"));
    let tiers = tiers::on_system(site, system);
    if let Some(tier) = purged_tier_of_results(tiers, &directory, &reading.script) {
        let mount = &tier.mount;
        let rule = tier_rules::purge_rule(tier).map(|rule| format!(" ({rule})"));
        let rule = rule.unwrap_or_default();

        warnings.push(format!(
            "The job's results seem to go only to {mount}, which is purged{rule}. \
             Copy what you want to keep to another tier."
        ));
    }

    warnings.into_iter().map(Problem::warning).collect()
}

/// The purged tier that a job works in, if its script names no place that lasts. This is a guess
/// from the text.
fn purged_tier_of_results<'a>(
    tiers: &'a [StorageTier],
    directory: &str,
    script: &str,
) -> Option<&'a StorageTier> {
    let commands: Vec<String> = script
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'))
        .map(str::to_lowercase)
        .collect();

    let works_in = |tier: &StorageTier| {
        paths::is_within(directory, &tier.mount)
            || commands.iter().any(|command| command.starts_with("cd ") && mentions(command, tier))
    };
    let purged = tiers.iter().find(|tier| tier.is_purged() && works_in(tier))?;

    let is_submit_dir_purged = paths::is_within(directory, &purged.mount);
    let saves_results = commands.iter().any(|command| {
        copies_home(command, is_submit_dir_purged)
            || tiers.iter().any(|tier| !tier.is_purged() && mentions(command, tier))
    });

    if saves_results { None } else { Some(purged) }
}

/// Whether a lower-case command names a tier, by its mount point or by a variable like `$SCRATCH`.
fn mentions(command: &str, tier: &StorageTier) -> bool {
    let variable = format!("${}", paths::file_name(&tier.mount).to_lowercase());
    command.contains(&tier.mount.to_lowercase()) || command.replace('{', "").contains(&variable)
}

/// Whether a lower-case command seems to copy files home, or back to a submit directory that lasts.
fn copies_home(command: &str, is_submit_dir_purged: bool) -> bool {
    let is_copy = COPY_COMMANDS.iter().any(|word| command.contains(word));
    let names_home = command.contains("home") || command.contains("~/");
    let names_lasting_submit_dir = command.contains("slurm_submit_dir") && !is_submit_dir_purged;

    is_copy && (names_home || names_lasting_submit_dir)
}
