//! What the home page and the composer say of storage.

use hpc_portal_shared::{sbatch::Reading, submission::Problem, system::StorageTier, words};

use super::{
    purge::{self, PurgeList},
    quotas, tiers,
};
use crate::{app::App, cluster::ClusterUser, content::Published, files, web::Shell};

/// Only what is stored is read, so a file system that hangs holds nothing up.
pub async fn for_home(shell: &Shell) -> sqlx::Result<Vec<(String, &'static str)>> {
    let mut all: Vec<(String, &str)> = quotas::mine(shell)
        .await?
        .iter()
        .filter_map(|it| Some((it.warning()?, "/storage")))
        .collect();
    for (system, user) in
        shell.app.clusters.keys().filter_map(|system| Some((system, shell.unix_name()?)))
    {
        for tier in tiers::of(&shell.published, system).iter().filter(|tier| tier.is_purged()) {
            let list = purge::stored(&shell.app.db, system, &tier.mount, user).await?;
            all.extend(
                list.as_ref()
                    .and_then(|list| of_purge(&shell.app, list))
                    .map(|text| (text, "/storage/purge")),
            );
        }
    }
    Ok(all)
}

pub fn of_purge(app: &App, list: &PurgeList) -> Option<String> {
    let first = list.files.first()?.purge_at;
    let day = crate::clock::local(first, &app.config.site.zone).strftime("from %-d %B").to_string();
    let when = if first <= crate::clock::now() { "at any time now" } else { &day };
    Some(format!(
        "{} of yours on {} will be purged, {when}.",
        words::count(list.total, "file"),
        list.tier
    ))
}

pub async fn for_job(
    app: &App,
    site: &Published,
    user: &ClusterUser,
    reading: &Reading,
    directory: Option<String>,
) -> Vec<Problem> {
    let (system, mut problems) = (&user.cluster.system, Vec::new());
    let quotas = quotas::on_system(app, system, &user.name, Some(user)).await.unwrap_or_default();
    problems.extend(quotas.iter().filter_map(quotas::Standing::warning).map(Problem::warning));
    let directory = reading.first().working_directory(directory.as_deref().unwrap_or("/"));
    if let Some(tier) = only_purged(tiers::of(site, system), &directory, &reading.script) {
        let rule = tiers::purge_rule(tier).map(|rule| format!(" ({rule})")).unwrap_or_default();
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
        files::is_within(directory, &tier.mount)
            || commands.iter().any(|line| line.starts_with("cd ") && names(line, tier))
    };
    let purged = tiers.iter().filter(|tier| tier.is_purged()).find(works_in)?;
    let is_lasting = |line: &String| {
        let is_copy =
            ["cp ", "mv ", "rsync ", "scp ", "tar "].iter().any(|word| line.contains(word));
        let is_home = ["home", "~/"].iter().any(|word| line.contains(word))
            || (line.contains("slurm_submit_dir") && !files::is_within(directory, &purged.mount));
        (is_copy && is_home) || tiers.iter().any(|tier| !tier.is_purged() && names(line, tier))
    };
    (!commands.iter().any(is_lasting)).then_some(purged)
}
