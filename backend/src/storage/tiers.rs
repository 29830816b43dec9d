//! What the records say of the storage tiers, for one reader.

use std::{slice, time::Duration};

use futures_util::future::join_all;
use hpc_portal_api_types::storage::{Capacity, StorageView};
use hpc_portal_base::clock;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_probe::judge;
use hpc_portal_shared::{
    names::{ProjectName, SystemName, UserName},
    system::StorageTier,
};
use tokio::time::timeout;

use super::reader::Reader;
use crate::{
    app::App,
    content::{Published, records::system::tier_rules},
    health::Monitor,
};

const CAPACITY_TIMEOUT: Duration = Duration::from_secs(2);

/// A folder of a user's on a tier that is not purged.
pub struct Destination {
    pub path: String,
    /// The project that the folder belongs to, if the tier has one for each project.
    pub project: Option<ProjectName>,
}

/// The tiers in a system's record. A system that has no record has none.
pub fn on_system<'a>(site: &'a Published, system: &SystemName) -> &'a [StorageTier] {
    site.systems.get(system.as_str()).map_or(&[], |record| &record.storage)
}

/// The projects that these tiers' paths need. `None` while Slurm cannot say which are the user's.
pub async fn projects(user: &ClusterUser, tiers: &[StorageTier]) -> Option<Vec<ProjectName>> {
    if tiers.iter().any(has_project_folders) { user.projects().await } else { Some(Vec::new()) }
}

fn has_project_folders(tier: &StorageTier) -> bool {
    tier.path.as_ref().is_some_and(|pattern| pattern.contains("{project}"))
}

/// The folders to which a user can move files that are to last.
pub fn destinations(
    tiers: &[StorageTier],
    user: &UserName,
    projects: &[ProjectName],
) -> Vec<Destination> {
    let mut destinations = Vec::new();

    for tier in tiers.iter().filter(|tier| !tier.is_purged()) {
        let paths = tier_rules::paths(tier, user, projects);
        for (index, path) in paths.into_iter().enumerate() {
            let project = has_project_folders(tier).then(|| projects[index].clone());
            destinations.push(Destination { path, project });
        }
    }

    destinations
}

/// Each purged tier that the reader has an account for, with that account.
pub(super) fn purged(reader: Reader<'_>) -> Vec<(ClusterUser, &StorageTier)> {
    let mut purged = Vec::new();

    for system in reader.app.clusters.keys() {
        let Some(user) = reader.cluster_user(system) else { continue };

        let tiers = on_system(reader.site, system).iter().filter(|tier| tier.is_purged());
        purged.extend(tiers.map(|tier| (user.clone(), tier)));
    }

    purged
}

/// All tiers as the reader sees them. Those that are described alike on several systems are one.
pub(super) async fn views(reader: Reader<'_>) -> Vec<StorageView> {
    let distinct = distinct_tiers(reader.site);
    join_all(distinct.into_iter().map(|(tier, systems)| view(reader, tier, systems))).await
}

/// Each tier once, with the systems that mount it.
fn distinct_tiers(site: &Published) -> Vec<(&StorageTier, Vec<SystemName>)> {
    let mut distinct: Vec<(&StorageTier, Vec<SystemName>)> = Vec::new();

    for (slug, record) in &site.systems {
        for tier in &record.storage {
            let system = SystemName::new(slug.as_str());
            match distinct.iter_mut().find(|(known, _)| *known == tier) {
                Some((_, systems)) => systems.push(system),
                None => distinct.push((tier, vec![system])),
            }
        }
    }

    distinct
}

async fn view(reader: Reader<'_>, tier: &StorageTier, mut systems: Vec<SystemName>) -> StorageView {
    // The first system is the one that is asked, so those that take jobs go first.
    systems.sort_by_key(|system| !reader.app.clusters.contains_key(system));
    let system = &systems[0];
    let user = reader.cluster_user(system);

    let projects = match &user {
        Some(user) => projects(user, slice::from_ref(tier)).await,
        None => Some(vec![ProjectName::new("PROJECT")]),
    };
    let are_paths_known = projects.is_some();
    let user_name = reader.unix_name_or_placeholder();
    let paths = tier_rules::paths(tier, &user_name, &projects.unwrap_or_default());

    let capacity = match reader.person {
        Some(_) => capacity(reader.app, system, tier, user.as_ref()).await,
        None => None,
    };

    StorageView { tier: tier.clone(), systems, paths, are_paths_known, capacity }
}

/// A tier's capacity, from the latest probe or else by asking the file system as the user.
async fn capacity(
    app: &App,
    system: &SystemName,
    tier: &StorageTier,
    user: Option<&ClusterUser>,
) -> Option<Capacity> {
    if let Some(probed) = probed_capacity(app, system, tier) {
        return Some(probed);
    }

    let files = user?.files();
    let answer = timeout(CAPACITY_TIMEOUT, files.capacity(&tier.mount)).await.ok()?;
    let (size_bytes, free_bytes) = answer.ok()?;

    Some(Capacity { size_bytes, free_bytes, measured_at: clock::now() })
}

fn probed_capacity(app: &App, system: &SystemName, tier: &StorageTier) -> Option<Capacity> {
    let watched = app.features.get::<Monitor>().system(system);

    let measurements = watched.current_reports(&app.config).filter_map(|(_, report)| {
        let mount = judge::mount_of(report.inventory.mounts.as_ref()?, &tier.mount)?;
        Some(Capacity {
            size_bytes: mount.size_bytes?,
            free_bytes: mount.free_bytes?,
            measured_at: report.reported_at,
        })
    });

    measurements.max_by_key(|capacity| capacity.measured_at)
}
