//! "Keep these": a job that moves files to a tier that is not purged.

use std::collections::HashSet;

use hpc_portal_api_types::{error::ErrorCode, people::Person, storage::KeepRequest};
use hpc_portal_cluster::{ClusterUser, sftp::names};
use hpc_portal_shared::{
    job::JobId,
    names::{ProjectName, SystemName, UserName},
    submission::Draft,
    system::StorageTier,
};

use crate::{
    app::App,
    content::{Published, records::system::tier_rules},
    failure::Failure,
    jobs,
    storage::{
        paths, purge,
        tiers::{self, Destination},
    },
};

/// Room for a long list of files to keep.
pub const MAX_REQUEST_BYTES: u32 = 4 << 20;

/// The speed that the job's time limit allows for. Each file is written once and read three times.
const MIN_BYTES_PER_MINUTE: u64 = 1 << 30;
const MAX_JOB_HOURS: u64 = 24;

/// The paths of all files that a person's stored purge list names. There is at least one.
pub async fn all_due_paths(
    app: &App,
    person: &Person,
    system: &SystemName,
    mount: &str,
) -> Result<Vec<String>, Failure> {
    let user = person.unix_name.clone().unwrap_or_default();
    let list = purge::stored_list(&app.reads, system, mount, &user).await?;
    let files = list.map(|list| list.files).unwrap_or_default();

    if files.is_empty() {
        return Err(Failure::invalid("None of these files is due any more, so nothing was done."));
    }
    Ok(files.into_iter().map(|file| file.path).collect())
}

/// Submits the job that moves the files. A request with the same `key` gives the same job.
pub async fn submit(
    app: &App,
    site: &Published,
    person: &Person,
    system: &SystemName,
    request: &KeepRequest,
    key: Option<String>,
) -> Result<JobId, Failure> {
    let user = ClusterUser::new(app.cluster(system)?, person)?;
    user.require_writable_files()?;
    if request.paths.is_empty() {
        return Err(Failure::invalid("Tick at least one file.").at("path"));
    }

    let draft = draft(app, &user, tiers::on_system(site, system), request).await?;
    let accepted = jobs::submit::submit(app, person, system, draft, key).await?;
    Ok(accepted.id)
}

/// The job for a request that has at least one path.
async fn draft(
    app: &App,
    user: &ClusterUser,
    tiers: &[StorageTier],
    request: &KeepRequest,
) -> Result<Draft, Failure> {
    let Some(projects) = tiers::projects(user, tiers).await else {
        let message = "Slurm cannot say now which projects are yours, so nothing was moved.";
        return Err(Failure::new(ErrorCode::SlurmUnavailable, message));
    };
    let destination = find_destination(tiers, &user.name, &projects, &request.destination)?;

    let sources = request.paths.iter().map(|path| paths::normalize("/", path));
    let sources: Vec<String> = sources.collect::<Result<_, Failure>>()?;
    let tier = find_source_tier(tiers, &sources)?;

    let own_folders = tier_rules::paths(tier, &user.name, &projects);
    let own_folder = own_folders.into_iter().find(|folder| holds_all(folder, &sources));
    let source_root = own_folder.as_deref().unwrap_or(&tier.mount).trim_end_matches('/');

    let hours = time_limit_hours(app, user, tier, &sources).await?;
    let script = script(&sources, source_root, &destination.path, hours);

    let mut options = user.cluster.settings.transfer_options.clone();
    if let Some(project) = destination.project {
        options.entry("account".to_owned()).or_insert(project.into());
    }

    // The job works beside its files, so its log needs no room in a home that may be full.
    let directory = own_folder.unwrap_or_else(|| paths::parent(&sources[0]).to_owned());

    Ok(Draft { script, options, directory: Some(directory), ..Draft::default() })
}

/// The folder that the files go to: the chosen one, or in a shared one a folder of the user's name.
fn find_destination(
    tiers: &[StorageTier],
    user: &UserName,
    projects: &[ProjectName],
    chosen_path: &str,
) -> Result<Destination, Failure> {
    let mut offered = tiers::destinations(tiers, user, projects).into_iter();
    let Some(mut destination) = offered.find(|destination| destination.path == chosen_path) else {
        let message = "Choose one of your own places on a tier that is not purged.";
        return Err(Failure::invalid(message).at("destination"));
    };

    let names_the_user = destination.path.split('/').any(|part| part == user.as_str());
    if !names_the_user {
        destination.path = format!("{}/{user}", destination.path);
    }

    Ok(destination)
}

fn find_source_tier<'a>(
    tiers: &'a [StorageTier],
    sources: &[String],
) -> Result<&'a StorageTier, Failure> {
    let tier = tiers.iter().find(|tier| tier.is_purged() && holds_all(&tier.mount, sources));

    tier.ok_or_else(|| {
        Failure::invalid("The files must all be on one tier that is purged.").at("path")
    })
}

fn holds_all(folder: &str, sources: &[String]) -> bool {
    sources.iter().all(|source| paths::is_within(source, folder))
}

/// The job's time limit, from the sizes in the stored purge list. It is in whole hours, so that
/// sending the form again gives the same job.
async fn time_limit_hours(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
    sources: &[String],
) -> sqlx::Result<u64> {
    let list =
        purge::stored_list(&app.reads, &user.cluster.system, &tier.mount, &user.name).await?;
    let listed_files = list.map(|list| list.files).unwrap_or_default();

    let wanted: HashSet<&String> = sources.iter().collect();
    let moved_files = listed_files.iter().filter(|file| wanted.contains(&file.path));
    let bytes = moved_files.filter_map(|file| file.size).fold(0, u64::saturating_add);

    Ok(hours_for(bytes))
}

/// The whole hours that a job gets for copying and checking so many bytes.
pub fn hours_for(bytes: u64) -> u64 {
    let minutes = bytes / MIN_BYTES_PER_MINUTE;
    (minutes / 60 + 1).min(MAX_JOB_HOURS)
}

/// The job's script. Each file keeps its path below `source_root`, under `destination`.
fn script(sources: &[String], source_root: &str, destination: &str, hours: u64) -> String {
    let mut calls = String::new();
    for source in sources {
        let below_root = source.get(source_root.len()..).unwrap_or_default();
        let target = format!("{destination}{below_root}");

        calls += &format!("keep {} {}\n", names::for_bash(source), names::for_bash(&target));
    }

    let functions = include_str!("keep.sh");
    format!(
        "#!/bin/bash\n\
         #SBATCH --job-name=keep-files --time={hours}:00:00\n\
         {functions}\n\
         {calls}\
         exit $((failures > 0))\n"
    )
}
