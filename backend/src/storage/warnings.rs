//! What the home page and the composer say of storage.

use std::time::Duration;

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{sbatch::Reading, submission::Problem, system::StorageTier, words};

use super::{
    paths, purge,
    purge::{DoomedFile, PurgeList},
    purge_check,
    purge_check::Care,
    quotas, tiers,
};
use crate::{
    app::App,
    content::{Published, records::system::tier_rules},
    web::Shell,
};

const AT_HOME: Care = Care { fresh_for: DAY as u64, patience: Duration::from_secs(2) };

pub async fn for_home(shell: &Shell) -> sqlx::Result<Vec<(String, &'static str)>> {
    let of_quotas = quotas::mine(shell).await?.warnings();
    let of_tiers = tiers::purged(shell);
    let of_tiers = of_tiers.iter().map(|(user, tier)| of_tier(&shell.app, user, tier));
    let of_tiers = futures_util::future::try_join_all(of_tiers).await?;

    let of_quotas = of_quotas.into_iter().map(|text| (text, "/storage"));
    let of_tiers = of_tiers.into_iter().flatten().map(|text| (text, "/storage/purge"));
    Ok(of_quotas.chain(of_tiers).collect())
}

/// The file system is asked only whether a known warning still holds, so most visits cost it nothing.
async fn of_tier(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
) -> sqlx::Result<Option<String>> {
    let known = purge::stored(&app.db, &user.cluster.system, &tier.mount, &user.name).await?;
    if known.is_none_or(|list| list.total == 0) {
        return Ok(None);
    }

    let list = purge_check::current(app, user, tier, AT_HOME).await?;
    Ok(list.and_then(|list| with_gap(app, &list)))
}

/// As `of_purge`, and says so if the list could not be checked.
pub fn with_gap(app: &App, list: &PurgeList) -> Option<String> {
    let gap = list.gap.as_ref().map(|gap| format!("The check of {} failed. {gap}", list.tier));

    match (of_purge(app, list), gap) {
        (Some(warning), Some(gap)) => Some(format!("{warning} {gap}")),
        (warning, gap) => warning.or(gap),
    }
}

pub fn of_purge(app: &App, list: &PurgeList) -> Option<String> {
    if list.total == 0 {
        return None;
    }

    let now = clock::now();
    let due = list.files.partition_point(|file| file.purge_at <= now);
    let is_whole = list.files.len() as u64 == list.total;
    let day = |file: &DoomedFile| {
        clock::local(file.purge_at, &app.config.site.zone).strftime("%-d %B").to_string()
    };

    let when = match (words::grouped(due as u64), list.files.get(due).map(day)) {
        (_, None) if due == 0 => String::new(),
        (_, None) if is_whole => ", at any time now".to_owned(),
        (count, None) => format!(", at least {count} of them at any time now"),
        (count, Some(next)) if due > 0 => {
            format!(": {count} at any time now, and the next from {next}")
        }
        (_, Some(first)) => match list.files.last().map(day).filter(|_| is_whole) {
            Some(last) if last == first => format!(", from {first}"),
            Some(last) => format!(": the first from {first}, and the last from {last}"),
            None => format!(", the first from {first}"),
        },
    };
    let files = words::count(list.total, "file");
    Some(format!("{files} of yours on {} will be purged{when}.", list.tier))
}

pub async fn for_job(
    app: &App,
    site: &Published,
    user: &ClusterUser,
    reading: &Reading,
    directory: Option<String>,
) -> Vec<Problem> {
    let system = &user.cluster.system;
    let mut problems = Vec::new();
    let of_quotas = match quotas::on_system(app, system, &user.name, Some(user)).await {
        Ok(quotas) => quotas.warnings(),
        Err(cause) => {
            tracing::warn!(%cause, "cannot read quotas");
            vec!["Your quotas are not checked: the portal cannot read them now.".to_owned()]
        }
    };
    problems.extend(of_quotas.into_iter().map(Problem::warning));

    let directory = reading.first().working_directory(directory.as_deref().unwrap_or("/"));
    if let Some(tier) = only_purged(tiers::of(site, system), &directory, &reading.script) {
        let rule =
            tier_rules::purge_rule(tier).map(|rule| format!(" ({rule})")).unwrap_or_default();
        problems.push(Problem::warning(format!("The job's results seem to go only to {}, which is purged{rule}. Copy what you want to keep to another tier.", tier.mount)));
    }
    problems
}

/// A guess from the text: the job works in a purged tier, and names no place that lasts.
fn only_purged<'a>(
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
    let names = |line: &str, tier: &StorageTier| {
        let variable = tier.mount.rsplit('/').next().unwrap_or_default().to_lowercase();
        line.contains(&tier.mount.to_lowercase())
            || line.replace('{', "").contains(&format!("${variable}"))
    };
    let works_in = |tier: &&StorageTier| {
        paths::is_within(directory, &tier.mount)
            || commands.iter().any(|line| line.starts_with("cd ") && names(line, tier))
    };
    let purged = tiers.iter().filter(|tier| tier.is_purged()).find(works_in)?;
    let is_lasting = |line: &String| {
        let is_copy =
            ["cp ", "mv ", "rsync ", "scp ", "tar "].iter().any(|word| line.contains(word));
        let is_home = ["home", "~/"].iter().any(|word| line.contains(word))
            || (line.contains("slurm_submit_dir") && !paths::is_within(directory, &purged.mount));
        (is_copy && is_home) || tiers.iter().any(|tier| !tier.is_purged() && names(line, tier))
    };
    (!commands.iter().any(is_lasting)).then_some(purged)
}
