//! Proposing node groups and partitions from the live cluster.

use std::collections::BTreeMap;

use hpc_portal_cluster::Snapshot;
use hpc_portal_shared::{
    cluster::{Node, Partition},
    gres, hostlist,
    names::SystemName,
    system::{Cpu, Gpu, NodeGroup, PartitionNote, Role, System},
};
use serde_json::Value;

use super::drift::{hosts, is_same_memory, partition_hosts};
use crate::{app::App, failure::Failure};

/// The record with its node groups and partitions as Slurm has them. What Slurm cannot know, such
/// as models and purposes, is kept from the record.
pub fn draft_from_slurm(app: &App, name: &SystemName, record: Value) -> Result<System, Failure> {
    let cluster = app.cluster(name).map_err(|_| {
        Failure::not_found(format!(
            "Nothing was drafted, because this system has no Slurm. \
             Add [clusters.{name}] to the portal's settings, and restart it."
        ))
    })?;
    cluster.require_up("Nothing was drafted.")?;

    let mut system: System = serde_json::from_value(record)
        .map_err(|_| Failure::bad_request("Only a system can be drafted from Slurm."))?;
    let snapshot = cluster.snapshot();

    system.node_groups = draft_node_groups(system.node_groups, &snapshot);
    system.partitions = snapshot
        .partitions
        .iter()
        .filter(|partition| !partition.is_hidden)
        .map(|partition| draft_partition(partition, &system.partitions, &snapshot))
        .collect();
    Ok(system)
}

/// Groups Slurm's nodes by their hardware. The recorded service nodes follow, as they are.
fn draft_node_groups(recorded: Vec<NodeGroup>, snapshot: &Snapshot) -> Vec<NodeGroup> {
    let (compute_groups, service_groups): (Vec<NodeGroup>, Vec<NodeGroup>) =
        recorded.into_iter().partition(|group| group.role == Role::Compute);
    let service_hosts: Vec<String> = service_groups.iter().flat_map(hosts).collect();

    let mut group_by_host: BTreeMap<String, &NodeGroup> = BTreeMap::new();
    for group in &compute_groups {
        group_by_host.extend(hosts(group).into_iter().map(|host| (host, group)));
    }

    // A lone group that has no hostlist describes every node.
    let group_for_all = match compute_groups.as_slice() {
        [group] if group.hostlist.is_none() => Some(group),
        _ => None,
    };

    let mut drafts: Vec<(NodeGroup, Vec<&str>)> = Vec::new();
    for node in snapshot.nodes.iter().filter(|node| !service_hosts.contains(&node.name)) {
        let recorded_group = group_by_host.get(&node.name).copied().or(group_for_all);
        let group = describe_node(node, recorded_group.cloned().unwrap_or_default());

        match drafts.iter_mut().find(|(other, _)| *other == group) {
            Some((_, names)) => names.push(&node.name),
            None => drafts.push((group, vec![&node.name])),
        }
    }

    drafts
        .into_iter()
        .map(|(group, names)| NodeGroup { hostlist: Some(hostlist::compress(&names)), ..group })
        .chain(service_groups)
        .collect()
}

fn draft_partition(
    partition: &Partition,
    recorded: &[PartitionNote],
    snapshot: &Snapshot,
) -> PartitionNote {
    let recorded_note = recorded.iter().find(|note| note.name == partition.name);
    let members = partition_hosts(snapshot, &partition.name);

    PartitionNote {
        name: partition.name.clone(),
        hostlist: Some(hostlist::compress(&members)),
        max_time: partition.max_time.map(|time| time.for_sbatch()),
        ..recorded_note.cloned().unwrap_or_default()
    }
}

/// A group for nodes like this one, which names no nodes yet.
fn describe_node(node: &Node, recorded: NodeGroup) -> NodeGroup {
    let cpu = Cpu {
        sockets: positive_u16(node.sockets),
        cores_per_socket: positive_u16(node.cores_per_socket),
        ..recorded.cpu.unwrap_or_default()
    };
    let gpu = describe_gpu(node, recorded.gpu);
    let memory_gb = match recorded.memory_gb {
        Some(gb) if is_same_memory(gb, node.memory_mib) => gb,
        _ => installed_gb(node.memory_mib),
    };

    let default_name = if gpu.is_some() { "GPU nodes" } else { "CPU nodes" };
    let name = if recorded.name.is_empty() { default_name.to_owned() } else { recorded.name };

    NodeGroup {
        name,
        hostlist: None,
        count: None,
        cpu: Some(cpu),
        memory_gb: Some(memory_gb),
        gpu,
        ..recorded
    }
}

/// The node's GPUs. The recorded details stay, unless they are those of another type.
fn describe_gpu(node: &Node, recorded: Option<Gpu>) -> Option<Gpu> {
    let count = positive_u16(gres::total(&node.gpus))?;
    let slurm_type = node.gpus.iter().find_map(|gpus| gpus.kind.clone());

    let details = match recorded {
        Some(gpu) if gpu.slurm_type.is_none() || gpu.slurm_type == slurm_type => gpu,
        _ => Gpu::default(),
    };

    // Slurm counts each die of a module.
    let dies = details.dies.filter(|dies| count.is_multiple_of(*dies));
    Some(Gpu { count: count / dies.unwrap_or(1), dies, slurm_type, ..details })
}

pub(super) fn positive_u16(number: u64) -> Option<u16> {
    u16::try_from(number).ok().filter(|number| *number > 0)
}

/// The memory that a node most likely has. It is fitted in sizes such as 64, 96 and 128 GB.
pub(super) fn installed_gb(slurm_mib: u64) -> f64 {
    let mut usual_sizes = (0..16).flat_map(|power| [2, 3].map(|factor| f64::from(factor << power)));
    let fitting_size = usual_sizes.find(|gb| is_same_memory(*gb, slurm_mib));

    fitting_size.unwrap_or(slurm_mib.div_ceil(1024) as f64)
}
