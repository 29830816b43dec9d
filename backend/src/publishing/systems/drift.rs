//! Where a published record and Slurm disagree.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_cluster::Snapshot;
use hpc_portal_shared::{
    cluster::Node,
    gres, hostlist,
    system::{NodeGroup, PartitionNote, Role, System},
    units::TimeLimit,
    words,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{app::App, content::Published};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Difference {
    /// Such as `cores`.
    pub what: &'static str,
    /// A hostlist, a partition, or empty for the whole system.
    pub place: String,
    pub record: String,
    pub slurm: String,
}

/// The operating system and firmware keep some memory from Slurm.
pub(super) fn is_same_memory(record_gb: f64, slurm_mib: u64) -> bool {
    let slurm_gb = slurm_mib as f64 / 1024.0;
    slurm_gb <= record_gb + 0.001 && slurm_gb >= (record_gb * 0.85).min(record_gb - 1.0)
}

pub(super) fn hosts(group: &NodeGroup) -> Vec<String> {
    hostlist::expand(group.hostlist.as_deref().unwrap_or_default(), hostlist::MAX_NAMES)
        .unwrap_or_default()
}

/// What differs, as the record and as Slurm have it. What the record leaves out cannot differ.
fn of_node(group: &NodeGroup, node: &Node) -> Vec<(&'static str, String, String)> {
    let gpus = gres::total(&node.gpus);
    let kinds = node.gpus.iter().filter_map(|it| it.kind.as_deref()).collect::<Vec<&str>>();
    let recorded_gpus = group.gpu.as_ref().map_or(0, |gpu| gpu.count.into());
    let recorded_kind = group.gpu.as_ref().and_then(|gpu| gpu.slurm_type.as_deref());
    let cores = node.sockets * node.cores_per_socket;
    [
        group
            .cores()
            .filter(|own| *own != cores)
            .map(|own| ("cores", own.to_string(), cores.to_string())),
        group.memory_gb.filter(|gb| !is_same_memory(*gb, node.memory_mib)).map(|gb| {
            ("memory", format!("{} GB", words::figure(gb)), words::mebibytes(node.memory_mib))
        }),
        (recorded_gpus != gpus).then(|| ("GPUs", recorded_gpus.to_string(), gpus.to_string())),
        recorded_kind.filter(|own| gpus > 0 && !kinds.contains(own)).map(|own| {
            (
                "GPU type",
                own.to_owned(),
                if kinds.is_empty() { "no type".to_owned() } else { kinds.join(", ") },
            )
        }),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub fn differences(system: &System, snapshot: &Snapshot) -> Vec<Difference> {
    let mut unclaimed: BTreeMap<&str, &Node> =
        snapshot.nodes.iter().map(|node| (node.name.as_str(), node)).collect();
    let mut found: BTreeMap<(&'static str, String, String), Vec<String>> = BTreeMap::new();
    for group in &system.node_groups {
        for host in hosts(group) {
            let own = match (unclaimed.remove(host.as_str()), group.role) {
                (Some(node), Role::Compute) => of_node(group, node),
                (None, Role::Compute) => {
                    vec![("nodes", format!("in “{}”", group.name), "absent".to_owned())]
                }
                _ => Vec::new(),
            };
            own.into_iter()
                .for_each(|difference| found.entry(difference).or_default().push(host.clone()));
        }
    }

    let unnamed: Vec<&NodeGroup> = system
        .node_groups
        .iter()
        .filter(|it| it.role == Role::Compute && it.hostlist.is_none())
        .collect();
    for node in unclaimed.values() {
        // A node is held against the nameless group that it is most like.
        let nearest = unnamed.iter().map(|group| of_node(group, node)).min_by_key(Vec::len);
        let own =
            nearest.unwrap_or_else(|| vec![("nodes", "absent".to_owned(), "present".to_owned())]);
        own.into_iter()
            .for_each(|difference| found.entry(difference).or_default().push(node.name.clone()));
    }
    let counted: Option<u64> = unnamed.iter().map(|group| group.nodes()).sum();
    if let Some(counted) =
        counted.filter(|counted| !unnamed.is_empty() && *counted != unclaimed.len() as u64)
    {
        found.insert(
            ("nodes without a hostlist", counted.to_string(), unclaimed.len().to_string()),
            Vec::new(),
        );
    }
    let of_nodes = found.into_iter().map(|((what, record, slurm), hosts)| Difference {
        what,
        place: hostlist::compress(&hosts),
        record,
        slurm,
    });
    of_nodes.chain(of_partitions(system, snapshot)).collect()
}

/// A record that lists no partitions leaves them out. One that lists some must list all.
fn of_partitions(system: &System, snapshot: &Snapshot) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut add = |what, place: &str, record: String, slurm: String| {
        found.push(Difference { what, place: place.to_owned(), record, slurm });
    };

    // These are a difference of their own, which each partition need not repeat.
    let compute = system.node_groups.iter().filter(|group| group.role == Role::Compute);
    let mut absent: BTreeSet<String> = compute.flat_map(hosts).collect();
    for node in snapshot.nodes.iter() {
        absent.remove(&node.name);
    }

    for note in &system.partitions {
        let Some(real) = snapshot.partitions.iter().find(|real| real.name == note.name) else {
            add("partition", &note.name, "present".to_owned(), "absent".to_owned());
            continue;
        };

        let recorded: Option<TimeLimit> = note.max_time.as_ref().and_then(|time| time.parse().ok());
        if let Some((own, real)) = recorded.zip(real.max_time).filter(|(own, real)| own != real) {
            add("longest job", &note.name, own.to_string(), real.to_string());
        }
        if let Some((own, real)) = other_nodes(note, &absent, snapshot) {
            add("partition's nodes", &note.name, own, real);
        }
    }

    for real in snapshot.partitions.iter().filter(|real| !real.is_hidden) {
        let is_listed = system.partitions.iter().any(|note| note.name == real.name);
        if !is_listed && !system.partitions.is_empty() {
            add("partition", &real.name, "absent".to_owned(), "present".to_owned());
        }
    }
    found
}

/// The partition's nodes in the record and in Slurm, if they differ.
fn other_nodes(
    note: &PartitionNote,
    absent: &BTreeSet<String>,
    snapshot: &Snapshot,
) -> Option<(String, String)> {
    let list = note.hostlist.as_ref()?;
    let mut own = hostlist::expand(list, hostlist::MAX_NAMES).unwrap_or_default();
    own.retain(|host| !absent.contains(host));
    let members = snapshot.nodes.iter().filter(|node| node.partitions.contains(&note.name));
    let real: Vec<&String> = members.map(|node| &node.name).collect();

    if BTreeSet::from_iter(&own) == real.iter().copied().collect() {
        return None;
    }
    let real = if real.is_empty() { "none".to_owned() } else { hostlist::compress(&real) };
    Some((list.clone(), real))
}

/// The differences of a system that has a Slurm, for its preview.
pub fn sentences(app: &App, site: &Published, slug: &str) -> Vec<String> {
    let Some((cluster, system)) = app.clusters.get(slug).zip(site.systems.get(slug)) else {
        return Vec::new();
    };
    let snapshot = cluster.snapshot();
    if let Some(why) = snapshot.layout_outage().or_else(|| snapshot.hidden.notice()) {
        return vec![format!("It was not compared with Slurm. {why}")];
    }

    let sentence = |Difference { what, place, record, slurm }| {
        let subject = if place.is_empty() { what.to_owned() } else { format!("{what} ({place})") };
        format!("Slurm differs in {subject}: the page says {record}, and Slurm {slurm}.")
    };
    differences(system, &snapshot).into_iter().map(sentence).collect()
}
