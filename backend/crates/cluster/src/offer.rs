//! What one user may ask of a cluster, put together from the snapshot and their own rights.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use hpc_portal_base::clock;
use hpc_portal_shared::{
    cluster::{Association, Node, Partition, Qos, Reservation, resolve_relative_qos},
    hostlist,
    names::ProjectName,
    submission::{Maintenance, NodeKind, Offer},
    system::System,
    timestamp::Timestamp,
};
use hpc_portal_slurm::Version;

use crate::{ClusterUser, Snapshot, briefly};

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

/// What is `None` could not be read.
#[derive(Default)]
pub(super) struct Rights {
    hidden_partitions: Option<Vec<String>>,
    associations: Option<Vec<Association>>,
    qos: Option<Vec<Qos>>,
    /// Read as the user, because `PrivateData` shows a reservation only to those who may use it.
    reservations: Option<Vec<Reservation>>,
}

impl Rights {
    fn qos_in_amounts(&self, snapshot: &Snapshot) -> Option<Vec<Qos>> {
        let mut qos = self.qos.clone()?;
        resolve_relative_qos(&mut qos, &snapshot.partitions, &snapshot.nodes);
        Some(qos)
    }
}

/// Slurm 24.11 is the first to serve this version, and the first to take several QOS for a job.
const WITH_QOS_LISTS: Version = Version(42);

impl ClusterUser {
    pub async fn offer(&self, site: SiteFacts<'_>) -> Offer {
        let record = site.record;
        let snapshot = self.cluster.snapshot();
        let settings = &self.cluster.settings;
        let gpus =
            record.iter().flat_map(|it| &it.node_groups).filter_map(|group| group.gpu.as_ref());
        let offer = Offer {
            now: clock::now(),
            gpu_memory: gpus.filter_map(|gpu| gpu.slurm_type.clone().zip(gpu.memory_gb)).collect(),
            rates: record.and_then(|record| record.rates),
            currency: site.currency.to_owned(),
            is_advisory: settings.checks_only_warn,
            accounts_inherit: snapshot.version.is_some_and(Version::has_account_hierarchy),
            takes_qos_lists: snapshot.version.is_some_and(|version| version >= WITH_QOS_LISTS),
            max_array_size: settings.max_array_size.map(u64::from),
            ..Offer::default()
        };
        if snapshot.layout_outage().is_some() {
            return offer;
        }
        let rights = self.cluster.rights.get(&self.name, self.read_rights()).await;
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

        let offer = Offer {
            partitions,
            nodes: NodeKind::group(snapshot.nodes.iter()),
            associations: rights.associations.clone(),
            qos: rights.qos_in_amounts(&snapshot).or(settings.without_accounting.then(Vec::new)),
            maintenance: maintenance(&snapshot, &site.announcements),
            ..offer
        };
        match &rights.reservations {
            Some(all) => offer.with_reservations(&self.name, all, &snapshot.nodes),
            None => offer,
        }
    }

    /// `None` while Slurm cannot say. A limit in per cent of an unknown total is left out.
    pub async fn associations_and_qos(&self) -> Option<(Vec<Association>, Vec<Qos>)> {
        self.cluster.require_accounting().ok()?;
        let rights = self.cluster.rights.get(&self.name, self.read_rights()).await;

        let mut all_qos = rights.qos_in_amounts(&self.cluster.snapshot())?;
        for qos in all_qos.iter_mut().filter(|qos| qos.has_percentages) {
            qos.limits.retain(|limit| !limit.resource.is_hardware());
        }
        Some((rights.associations.clone()?, all_qos))
    }

    /// The user's Slurm accounts. `None` while Slurm cannot say.
    pub async fn known_projects(&self) -> Option<Vec<ProjectName>> {
        self.cluster.require_accounting().ok()?;
        let rights = self.cluster.rights.get(&self.name, self.read_rights()).await;
        let accounts = rights.associations.as_ref()?.iter().map(|it| ProjectName::new(&it.account));
        Some(BTreeSet::from_iter(accounts).into_iter().collect())
    }

    /// As `known_projects`, but on a site without accounting it is known that there are none.
    pub async fn projects(&self) -> Option<Vec<ProjectName>> {
        let has_no_accounting = self.cluster.settings.without_accounting
            || self.cluster.require_accounting() == Err(hpc_portal_slurm::Error::UnknownCall);
        self.known_projects().await.or(has_no_accounting.then(Vec::new))
    }

    /// The next offer asks Slurm again.
    pub fn forget_rights(&self) {
        self.cluster.rights.forget(&self.name);
    }

    async fn read_rights(&self) -> Arc<Rights> {
        let Ok(slurm) = briefly(self.slurm()).await else { return Arc::default() };
        let can_ask =
            self.cluster.snapshot().layout_outage().is_none() && !self.cluster.is_accounting_down();
        let partitions =
            async { if can_ask { briefly(slurm.partitions()).await.ok() } else { None } };
        let reservations =
            async { if can_ask { briefly(slurm.reservations()).await.ok() } else { None } };
        let associations = async {
            let mut own = slurm.own_associations().await?;
            slurm.trace_lineage(&mut own).await?;
            Ok(own)
        };
        let (partitions, reservations, associations, qos) = tokio::join!(
            partitions,
            reservations,
            self.cluster.accounted(associations),
            self.cluster.accounted(slurm.qos())
        );
        Arc::new(Rights {
            hidden_partitions: partitions
                .map(|all| all.into_iter().filter(|it| it.is_hidden).map(|it| it.name).collect()),
            associations: associations.ok(),
            qos: qos.ok(),
            reservations,
        })
    }
}

/// Slurm books memory on a node only where it counts memory. Idle nodes tell nothing.
fn is_seen_to_count_memory(partition: &Partition, nodes: &[Node]) -> Option<bool> {
    let own = nodes.iter().filter(|node| node.partitions.contains(&partition.name));
    let busy = own.filter(|node| node.used_cores > 0);
    busy.map(|node| node.used_memory_mib > 0).max()
}

/// Slurm's reservations, and what is announced without one.
fn maintenance(snapshot: &Snapshot, announcements: &[Announcement<'_>]) -> Vec<Maintenance> {
    let reserved = snapshot.reservations.iter().filter(|it| it.is_maintenance);
    let announced = announcements.iter().filter(|event| {
        let is_reserved = reserved.clone().any(|it| event.reservation == Some(&it.name));
        event.end > clock::now() && !is_reserved
    });
    let announced = announced.map(|it| window(snapshot, None, it.start, it.end, it.hostlist));
    reserved
        .clone()
        .map(|it| window(snapshot, Some(&it.name), it.start, it.end, it.hostlist.as_deref()))
        .chain(announced)
        .collect()
}

/// Without a hostlist, it takes every node.
fn window(
    snapshot: &Snapshot,
    reservation: Option<&str>,
    start: Timestamp,
    end: Timestamp,
    hosts: Option<&str>,
) -> Maintenance {
    let taken: Option<HashSet<String>> = hosts
        .and_then(|list| hostlist::expand(list, hostlist::MAX_NAMES).ok())
        .map(HashSet::from_iter);
    let nodes_left = snapshot.partitions.iter().filter_map(|partition| {
        let own = snapshot.nodes.iter().filter(|node| node.partitions.contains(&partition.name));
        let left = own
            .clone()
            .filter(|node| taken.as_ref().is_some_and(|taken| !taken.contains(&node.name)))
            .count();
        (left < own.count()).then(|| (partition.name.clone(), left as u64))
    });
    Maintenance {
        reservation: reservation.map(str::to_owned),
        start,
        end,
        nodes_left: nodes_left.collect(),
    }
}
