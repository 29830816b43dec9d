//! What one user may ask of a cluster, put together from the snapshot and their own rights.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use futures_util::FutureExt;
use hpc_portal_base::{clock, config::ClusterSettings};
use hpc_portal_shared::{
    cluster::{Association, Node, Partition, Qos, Reservation, resolve_relative_qos},
    hostlist,
    names::ProjectName,
    submission::{Maintenance, Offer},
    system::System,
    timestamp::Timestamp,
};
use hpc_portal_slurm::{self as slurm, Version};

use crate::{Cluster, ClusterUser, Snapshot, briefly};

/// What the centre has published about the system, and Slurm does not know.
pub struct SiteFacts<'a> {
    pub record: Option<&'a System>,
    pub currency: &'a str,
    pub announcements: Vec<Announcement<'a>>,
}

/// Maintenance in the centre's calendar.
pub struct Announcement<'a> {
    pub start: Timestamp,
    pub end: Timestamp,
    /// The nodes that it takes, if not all.
    pub hostlist: Option<&'a str>,
    /// The name of Slurm's reservation for it.
    pub reservation: Option<&'a str>,
}

/// What Slurm lets one user use. A field that is `None` could not be read.
#[derive(Default)]
pub(super) struct Rights {
    hidden_partitions: Option<Vec<String>>,
    associations: Option<Vec<Association>>,
    qos: Option<Vec<Qos>>,
    /// The reservations as read by the user, because `PrivateData` shows one only to those who may
    /// use it.
    reservations: Option<Vec<Reservation>>,
}

impl Rights {
    /// The QOS, with their limits in per cent turned into amounts.
    fn qos_in_amounts(&self, snapshot: &Snapshot) -> Option<Vec<Qos>> {
        let mut qos = self.qos.clone()?;
        resolve_relative_qos(&mut qos, &snapshot.partitions, &snapshot.nodes);
        Some(qos)
    }
}

/// Slurm 24.11 is the first to serve this version, and the first to take several QOS for a job.
const MIN_VERSION_FOR_QOS_LISTS: Version = Version(42);

impl Cluster {
    /// What anyone could ask of the nodes and partitions, or `None` while Slurm does not show them.
    pub fn offer_to_anyone(&self) -> Option<Offer> {
        let snapshot = self.snapshot();
        let site = SiteFacts { record: None, currency: "", announcements: Vec::new() };

        let offer = Offer {
            partitions: offered_partitions(&self.settings, &snapshot, &Rights::default()),
            nodes: snapshot.node_kinds.to_vec(),
            ..basic_offer(&site, &self.settings, &snapshot)
        };
        (snapshot.layout_outage().is_none() && offer.knows_room()).then_some(offer)
    }
}

impl ClusterUser {
    pub async fn offer(&self, site: SiteFacts<'_>) -> Offer {
        let snapshot = self.cluster.snapshot();
        let settings = &self.cluster.settings;

        let basic_offer = basic_offer(&site, settings, &snapshot);
        if snapshot.layout_outage().is_some() {
            return basic_offer;
        }

        let rights = self.rights().boxed().await;
        let offer = Offer {
            partitions: offered_partitions(settings, &snapshot, &rights),
            nodes: snapshot.node_kinds.to_vec(),
            associations: rights.associations.clone(),
            qos: rights.qos_in_amounts(&snapshot).or(settings.without_accounting.then(Vec::new)),
            maintenance: planned_maintenance(&snapshot, &site.announcements),
            ..basic_offer
        };

        match &rights.reservations {
            Some(reservations) => {
                offer.with_reservations(&self.name, reservations, &snapshot.nodes)
            }
            None => offer,
        }
    }

    /// The user's associations and all QOS, or `None` while Slurm cannot say. A limit in per cent
    /// of an unknown total is left out.
    pub async fn associations_and_qos(&self) -> Option<(Vec<Association>, Vec<Qos>)> {
        self.cluster.require_accounting().ok()?;
        let rights = self.rights().boxed().await;

        let mut all_qos = rights.qos_in_amounts(&self.cluster.snapshot())?;
        for qos in all_qos.iter_mut().filter(|qos| qos.has_percentages) {
            qos.limits.retain(|limit| !limit.resource.is_hardware());
        }
        Some((rights.associations.clone()?, all_qos))
    }

    /// The user's Slurm accounts, or `None` while Slurm cannot say.
    pub async fn known_projects(&self) -> Option<Vec<ProjectName>> {
        self.cluster.require_accounting().ok()?;
        let rights = self.rights().boxed().await;

        let associations = rights.associations.as_ref()?;
        let projects: BTreeSet<ProjectName> =
            associations.iter().map(|association| ProjectName::new(&association.account)).collect();
        Some(projects.into_iter().collect())
    }

    /// The same as `known_projects`, but on a site without accounting it is known that there are
    /// none.
    pub async fn projects(&self) -> Option<Vec<ProjectName>> {
        let has_no_accounting = self.cluster.settings.without_accounting
            || self.cluster.require_accounting() == Err(slurm::Error::UnknownCall);

        self.known_projects().await.or(has_no_accounting.then(Vec::new))
    }

    /// Makes the next offer ask Slurm again.
    pub fn forget_rights(&self) {
        self.cluster.rights.forget(&self.name);
    }

    async fn rights(&self) -> Arc<Rights> {
        self.cluster.rights.get(&self.name, self.read_rights()).await
    }

    async fn read_rights(&self) -> Arc<Rights> {
        let Ok(session) = briefly(self.slurm()).await else {
            return Arc::default();
        };
        let can_ask =
            self.cluster.snapshot().layout_outage().is_none() && !self.cluster.is_accounting_down();

        let partitions =
            async { if can_ask { briefly(session.partitions()).await.ok() } else { None } };
        let reservations =
            async { if can_ask { briefly(session.reservations()).await.ok() } else { None } };
        let associations = async {
            let mut associations = session.own_associations().await?;
            session.trace_lineage(&mut associations).await?;
            Ok(associations)
        };

        let (partitions, reservations, associations, qos) = tokio::join!(
            partitions,
            reservations,
            self.cluster.accounted(associations),
            self.cluster.accounted(session.qos())
        );

        Arc::new(Rights {
            hidden_partitions: partitions.map(hidden_partition_names),
            associations: associations.ok(),
            qos: qos.ok(),
            reservations,
        })
    }
}

/// The part of an offer that holds also while Slurm does not answer.
fn basic_offer(site: &SiteFacts<'_>, settings: &ClusterSettings, snapshot: &Snapshot) -> Offer {
    let node_groups = site.record.iter().flat_map(|record| &record.node_groups);
    let gpus = node_groups.filter_map(|group| group.gpu.as_ref());
    let version = snapshot.version;

    Offer {
        now: clock::now(),
        gpu_memory: gpus
            .filter_map(|gpu| gpu.slurm_type.clone().zip(gpu.device_memory_gb()))
            .collect(),
        rates: site.record.and_then(|record| record.rates),
        partition_rates: site.record.and_then(System::tariff).unwrap_or_default().by_partition,
        currency: site.currency.to_owned(),
        is_advisory: settings.checks_only_warn,
        accounts_inherit: version.is_some_and(Version::has_account_hierarchy),
        takes_qos_lists: version.is_some_and(|version| version >= MIN_VERSION_FOR_QOS_LISTS),
        max_array_size: settings.max_array_size.map(u64::from),
        ..Offer::default()
    }
}

/// The snapshot's partitions, with what the settings and the user's own view add to them.
fn offered_partitions(
    settings: &ClusterSettings,
    snapshot: &Snapshot,
    rights: &Rights,
) -> Vec<Partition> {
    let mut partitions = snapshot.partitions.to_vec();

    for partition in &mut partitions {
        partition.is_default |= settings.default_partition.as_ref() == Some(&partition.name);
        partition.counts_memory = partition
            .counts_memory
            .or(settings.memory_is_consumable)
            .or_else(|| is_seen_to_count_memory(partition, &snapshot.nodes));

        if let Some(hidden) = &rights.hidden_partitions {
            partition.is_hidden = hidden.contains(&partition.name);
        }
    }
    partitions
}

fn hidden_partition_names(partitions: Vec<Partition>) -> Vec<String> {
    let hidden = partitions.into_iter().filter(|partition| partition.is_hidden);
    hidden.map(|partition| partition.name).collect()
}

/// Whether the partition's busy nodes have memory booked, which Slurm does only where it counts
/// memory. Idle nodes tell nothing.
fn is_seen_to_count_memory(partition: &Partition, nodes: &[Node]) -> Option<bool> {
    let members = nodes.iter().filter(|node| node.partitions.contains(&partition.name));
    let busy = members.filter(|node| node.used_cores > 0);

    busy.map(|node| node.used_memory_mib > 0).max()
}

/// Slurm's reservations for maintenance, and what is announced without one.
fn planned_maintenance(
    snapshot: &Snapshot,
    announcements: &[Announcement<'_>],
) -> Vec<Maintenance> {
    let reservations: Vec<&Reservation> =
        snapshot.reservations.iter().filter(|reservation| reservation.is_maintenance).collect();
    let mut windows = Vec::new();

    for reservation in &reservations {
        windows.push(Maintenance {
            reservation: Some(reservation.name.clone()),
            start: reservation.start,
            end: reservation.end,
            nodes_left: nodes_left(snapshot, reservation.hostlist.as_deref()).collect(),
        });
    }

    for announcement in announcements {
        let is_reserved = reservations
            .iter()
            .any(|reservation| announcement.reservation == Some(reservation.name.as_str()));

        if announcement.end > clock::now() && !is_reserved {
            windows.push(Maintenance {
                reservation: None,
                start: announcement.start,
                end: announcement.end,
                nodes_left: nodes_left(snapshot, announcement.hostlist).collect(),
            });
        }
    }
    windows
}

/// Each partition that loses nodes to maintenance on `hosts`, with how many it keeps. Without a
/// hostlist, maintenance takes every node.
fn nodes_left(snapshot: &Snapshot, hosts: Option<&str>) -> impl Iterator<Item = (String, u64)> {
    let taken: Option<HashSet<String>> = hosts
        .and_then(|list| hostlist::expand(list, hostlist::MAX_NAMES).ok())
        .map(HashSet::from_iter);

    snapshot.partitions.iter().filter_map(move |partition| {
        let is_spared =
            |node: &&Node| taken.as_ref().is_some_and(|taken| !taken.contains(&node.name));
        let members =
            snapshot.nodes.iter().filter(|node| node.partitions.contains(&partition.name));

        let spared_count = members.clone().filter(is_spared).count();
        (spared_count < members.count()).then(|| (partition.name.clone(), spared_count as u64))
    })
}
