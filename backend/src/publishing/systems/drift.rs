//! Where a published record and Slurm disagree.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_api_types::systems::Difference;
use hpc_portal_cluster::Snapshot;
use hpc_portal_shared::{
    cluster::Node,
    gres, hostlist,
    names::SystemName,
    system::{NodeGroup, PartitionNote, Role, System},
    units::TimeLimit,
    words,
};

use crate::{app::App, content::Published};

/// How a system's record compares with its Slurm.
pub enum Agreement {
    NoRecord,
    /// Slurm is down or hides a part of itself. The text says which.
    Unknown(String),
    Agrees,
    Differs(Vec<Difference>),
}

/// One fact as the record and as Slurm have it, wherever that is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mismatch {
    what: &'static str,
    record: String,
    slurm: String,
}

impl Mismatch {
    fn new(what: &'static str, record: impl ToString, slurm: impl ToString) -> Self {
        Self { what, record: record.to_string(), slurm: slurm.to_string() }
    }

    fn at(self, place: &str) -> Difference {
        Difference {
            what: self.what.to_owned(),
            place: place.to_owned(),
            record: self.record,
            slurm: self.slurm,
        }
    }
}

pub fn compare(record: Option<&System>, snapshot: &Snapshot) -> Agreement {
    let Some(system) = record else { return Agreement::NoRecord };
    if let Some(reason) = snapshot.layout_outage().or_else(|| snapshot.hidden.notice()) {
        return Agreement::Unknown(reason);
    }

    let differences = differences(system, snapshot);
    if differences.is_empty() { Agreement::Agrees } else { Agreement::Differs(differences) }
}

/// The differences of a system that has a Slurm, as sentences for its preview.
pub fn sentences(app: &App, site: &Published, system: &SystemName) -> Vec<String> {
    let Some(cluster) = app.clusters.get(system) else { return Vec::new() };

    match compare(site.systems.get(system.as_str()), &cluster.snapshot()) {
        Agreement::NoRecord | Agreement::Agrees => Vec::new(),
        Agreement::Unknown(reason) => vec![format!("It was not compared with Slurm. {reason}")],
        Agreement::Differs(differences) => differences.into_iter().map(sentence).collect(),
    }
}

fn sentence(difference: Difference) -> String {
    let Difference { what, place, record, slurm } = difference;
    let subject = if place.is_empty() { what } else { format!("{what} ({place})") };

    format!("Slurm differs in {subject}: the page says {record}, and Slurm {slurm}.")
}

pub fn differences(system: &System, snapshot: &Snapshot) -> Vec<Difference> {
    let mut differences = node_differences(system, snapshot);
    differences.extend(partition_differences(system, snapshot));
    differences
}

/// Whether Slurm's figure fits the recorded one. The operating system and firmware keep some
/// memory from Slurm.
pub(super) fn is_same_memory(record_gb: f64, slurm_mib: u64) -> bool {
    let slurm_gb = slurm_mib as f64 / 1024.0;
    let min_gb = (record_gb * 0.85).min(record_gb - 1.0);

    slurm_gb <= record_gb + 0.001 && slurm_gb >= min_gb
}

pub(super) fn hosts(group: &NodeGroup) -> Vec<String> {
    let list = group.hostlist.as_deref().unwrap_or_default();
    hostlist::expand(list, hostlist::MAX_NAMES).unwrap_or_default()
}

/// The names of the nodes that Slurm has in a partition.
pub(super) fn partition_hosts<'a>(snapshot: &'a Snapshot, partition: &String) -> Vec<&'a str> {
    let members = snapshot.nodes.iter().filter(|node| node.partitions.contains(partition));
    members.map(|node| node.name.as_str()).collect()
}

/// The differences in nodes. Nodes that differ in the same way share one.
fn node_differences(system: &System, snapshot: &Snapshot) -> Vec<Difference> {
    let mut unclaimed: BTreeMap<&str, &Node> =
        snapshot.nodes.iter().map(|node| (node.name.as_str(), node)).collect();
    let mut hosts_by_mismatch: BTreeMap<Mismatch, Vec<String>> = BTreeMap::new();

    for group in &system.node_groups {
        for host in hosts(group) {
            let node = unclaimed.remove(host.as_str());
            if group.role != Role::Compute {
                continue;
            }

            let mismatches = match node {
                Some(node) => node_mismatches(group, node),
                None => vec![Mismatch::new("nodes", format!("in “{}”", group.name), "absent")],
            };
            for mismatch in mismatches {
                hosts_by_mismatch.entry(mismatch).or_default().push(host.clone());
            }
        }
    }

    let groups_without_hosts: Vec<&NodeGroup> = system
        .node_groups
        .iter()
        .filter(|group| group.role == Role::Compute && group.hostlist.is_none())
        .collect();

    for node in unclaimed.values() {
        for mismatch in mismatches_with_nearest(&groups_without_hosts, node) {
            hosts_by_mismatch.entry(mismatch).or_default().push(node.name.clone());
        }
    }
    if let Some(mismatch) = count_mismatch(&groups_without_hosts, unclaimed.len() as u64) {
        hosts_by_mismatch.insert(mismatch, Vec::new());
    }

    hosts_by_mismatch
        .into_iter()
        .map(|(mismatch, hosts)| mismatch.at(&hostlist::compress(&hosts)))
        .collect()
}

/// Holds a node that no hostlist names against the group that it is most like.
fn mismatches_with_nearest(groups: &[&NodeGroup], node: &Node) -> Vec<Mismatch> {
    let nearest = groups.iter().map(|group| node_mismatches(group, node)).min_by_key(Vec::len);
    nearest.unwrap_or_else(|| vec![Mismatch::new("nodes", "absent", "present")])
}

/// Holds the size of the groups that have no hostlist against the nodes that are left for them.
fn count_mismatch(groups: &[&NodeGroup], slurm_count: u64) -> Option<Mismatch> {
    let recorded_count = groups.iter().map(|group| group.nodes()).sum::<Option<u64>>()?;
    if groups.is_empty() || recorded_count == slurm_count {
        return None;
    }

    Some(Mismatch::new("number of nodes", recorded_count, slurm_count))
}

/// How a node differs from its group's record. What the record leaves out cannot differ.
fn node_mismatches(group: &NodeGroup, node: &Node) -> Vec<Mismatch> {
    let mut mismatches = Vec::new();

    let cores = node.sockets * node.cores_per_socket;
    if let Some(recorded_cores) = group.cores()
        && recorded_cores != cores
    {
        mismatches.push(Mismatch::new("cores", recorded_cores, cores));
    }

    if let Some(recorded_gb) = group.memory_gb
        && !is_same_memory(recorded_gb, node.memory_mib)
    {
        let recorded = format!("{} GB", words::figure(recorded_gb));
        mismatches.push(Mismatch::new("memory", recorded, words::mebibytes(node.memory_mib)));
    }

    let gpus = gres::total(&node.gpus);
    let recorded_gpus = group.gpu.as_ref().map_or(0, |gpu| u64::from(gpu.devices()));
    if recorded_gpus != gpus {
        mismatches.push(Mismatch::new("GPUs", recorded_gpus, gpus));
    }

    let gpu_types: Vec<&str> = node.gpus.iter().filter_map(|gpus| gpus.kind.as_deref()).collect();
    if let Some(recorded_type) = group.gpu.as_ref().and_then(|gpu| gpu.slurm_type.as_deref())
        && gpus > 0
        && !gpu_types.contains(&recorded_type)
    {
        let types = if gpu_types.is_empty() { "no type".to_owned() } else { gpu_types.join(", ") };
        mismatches.push(Mismatch::new("GPU type", recorded_type, types));
    }
    mismatches
}

/// The differences in partitions. A record that lists none leaves them out, and one that lists
/// some must list all.
fn partition_differences(system: &System, snapshot: &Snapshot) -> Vec<Difference> {
    let absent_hosts = absent_hosts(system, snapshot);
    let mut differences = Vec::new();

    for note in &system.partitions {
        let partition = snapshot.partitions.iter().find(|partition| partition.name == note.name);
        let Some(partition) = partition else {
            differences.push(Mismatch::new("partition", "present", "absent").at(&note.name));
            continue;
        };

        let recorded: Option<TimeLimit> = note.max_time.as_ref().and_then(|time| time.parse().ok());
        if let Some(recorded) = recorded
            && let Some(max_time) = partition.max_time
            && recorded != max_time
        {
            differences.push(Mismatch::new("longest job", recorded, max_time).at(&note.name));
        }

        if let Some(mismatch) = membership_mismatch(note, &absent_hosts, snapshot) {
            differences.push(mismatch.at(&note.name));
        }
    }

    for partition in snapshot.partitions.iter().filter(|partition| !partition.is_hidden) {
        let is_listed = system.partitions.iter().any(|note| note.name == partition.name);
        if !is_listed && !system.partitions.is_empty() {
            differences.push(Mismatch::new("partition", "absent", "present").at(&partition.name));
        }
    }
    differences
}

/// The recorded compute nodes that Slurm lacks. They are a difference of their own, which each
/// partition need not repeat.
fn absent_hosts(system: &System, snapshot: &Snapshot) -> BTreeSet<String> {
    let compute_groups = system.node_groups.iter().filter(|group| group.role == Role::Compute);
    let mut absent: BTreeSet<String> = compute_groups.flat_map(hosts).collect();

    for node in snapshot.nodes.iter() {
        absent.remove(&node.name);
    }
    absent
}

/// The partition's nodes in the record and in Slurm, if they differ.
fn membership_mismatch(
    note: &PartitionNote,
    absent_hosts: &BTreeSet<String>,
    snapshot: &Snapshot,
) -> Option<Mismatch> {
    let list = note.hostlist.as_ref()?;
    let mut recorded = hostlist::expand(list, hostlist::MAX_NAMES).unwrap_or_default();
    recorded.retain(|host| !absent_hosts.contains(host));

    let members = partition_hosts(snapshot, &note.name);
    let recorded_set: BTreeSet<&str> = recorded.iter().map(String::as_str).collect();
    let member_set: BTreeSet<&str> = members.iter().copied().collect();
    if recorded_set == member_set {
        return None;
    }

    let slurm = if members.is_empty() { "none".to_owned() } else { hostlist::compress(&members) };
    Some(Mismatch::new("partition's nodes", list, slurm))
}
