//! What the records say of the storage tiers, for one reader.

use std::time::Duration;

use hpc_portal_base::clock;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_probe::judge;
use hpc_portal_shared::{names::ProjectName, system::StorageTier, timestamp::Timestamp};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    app::App,
    content::{
        Published,
        markdown::ANY_USER,
        records::system::{tier_rules, tier_rules::paths},
    },
    health::Monitor,
    web::Shell,
};

pub fn of<'a>(site: &'a Published, system: &str) -> &'a [StorageTier] {
    site.systems.get(system).map_or(&[], |it| &it.storage)
}

/// The projects that these tiers' paths need. `None` while Slurm cannot say which are the user's.
pub async fn projects(user: &ClusterUser, tiers: &[StorageTier]) -> Option<Vec<ProjectName>> {
    let goes_by_project =
        tiers.iter().flat_map(|tier| &tier.path).any(|path| path.contains("{project}"));
    if goes_by_project { user.projects().await } else { Some(Vec::new()) }
}

/// A user's paths on the tiers that are not purged, each with the project that it belongs to.
pub fn destinations(
    tiers: &[StorageTier],
    user: &str,
    projects: &[ProjectName],
) -> Vec<(String, Option<ProjectName>)> {
    let of = |tier: &StorageTier| -> Vec<(String, Option<ProjectName>)> {
        let is_shared = tier.path.as_ref().is_some_and(|path| path.contains("{project}"));
        tier_rules::paths(tier, user, projects)
            .into_iter()
            .enumerate()
            .map(|(index, path)| (path, is_shared.then(|| projects[index].clone())))
            .collect()
    };
    tiers.iter().filter(|tier| !tier.is_purged()).flat_map(of).collect()
}

/// Each purged tier that the viewer has an account for.
pub fn purged(shell: &Shell) -> Vec<(ClusterUser, &StorageTier)> {
    let mut purged = Vec::new();
    for user in shell.app.clusters.keys().filter_map(|system| shell.cluster_user(system)) {
        let tiers = of(&shell.published, &user.cluster.system).iter();
        purged.extend(tiers.filter(|tier| tier.is_purged()).map(|tier| (user.clone(), tier)));
    }
    purged
}

#[derive(Serialize, ToSchema)]
pub struct Capacity {
    pub size_bytes: u64,
    pub free_bytes: u64,
    pub measured_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
#[schema(as = StorageView)]
pub struct View {
    pub tier: StorageTier,
    /// Those that mount it.
    pub systems: Vec<String>,
    /// Yours. A visitor gets a pattern.
    pub paths: Vec<String>,
    /// False while Slurm cannot say which projects are yours. `paths` then lacks theirs.
    pub are_paths_known: bool,
    /// `null` if it is unknown, and for visitors.
    pub capacity: Option<Capacity>,
}

/// From the latest probe, or else by asking as the user.
async fn capacity(
    app: &App,
    system: &str,
    tier: &StorageTier,
    user: Option<&ClusterUser>,
) -> Option<Capacity> {
    let watched = app.features.get::<Monitor>().of(system);
    let probed =
        watched.reports.values().filter(|it| it.is_current(&app.config)).filter_map(|report| {
            let mount = judge::mount_of(report.inventory.mounts.as_ref()?, &tier.mount)?;
            Some(Capacity {
                size_bytes: mount.size_bytes?,
                free_bytes: mount.free_bytes?,
                measured_at: report.reported_at,
            })
        });
    if let Some(latest) = probed.max_by_key(|it| it.measured_at) {
        return Some(latest);
    }
    let (size_bytes, free_bytes) =
        tokio::time::timeout(Duration::from_secs(2), user?.files().capacity(&tier.mount))
            .await
            .ok()?
            .ok()?;
    Some(Capacity { size_bytes, free_bytes, measured_at: clock::now() })
}

/// Tiers that are described alike on several systems are one.
pub async fn all(shell: &Shell) -> Vec<View> {
    let mut distinct: Vec<(&StorageTier, Vec<String>)> = Vec::new();
    for (system, tier) in shell
        .published
        .systems
        .iter()
        .flat_map(|(slug, it)| it.storage.iter().map(move |tier| (slug, tier)))
    {
        match distinct.iter_mut().find(|(known, _)| *known == tier) {
            Some((_, systems)) => systems.push(system.clone()),
            None => distinct.push((tier, vec![system.clone()])),
        }
    }
    futures_util::future::join_all(
        distinct.into_iter().map(|(tier, systems)| view(shell, tier, systems)),
    )
    .await
}

async fn view(shell: &Shell, tier: &StorageTier, mut systems: Vec<String>) -> View {
    systems.sort_by_key(|system| !shell.takes_jobs(system));
    let user = shell.cluster_user(&systems[0]);
    let projects = match &user {
        Some(user) => projects(user, std::slice::from_ref(tier)).await,
        None => Some(vec![ProjectName::new("PROJECT")]),
    };
    let capacity = if shell.viewer.is_some() {
        capacity(&shell.app, &systems[0], tier, user.as_ref()).await
    } else {
        None
    };
    View {
        are_paths_known: projects.is_some(),
        paths: paths(tier, shell.unix_name().unwrap_or(ANY_USER), &projects.unwrap_or_default()),
        tier: tier.clone(),
        systems,
        capacity,
    }
}
