//! Proposing node groups and partitions from the live cluster.

use std::collections::BTreeMap;

use hpc_portal_cluster::Snapshot;
use hpc_portal_shared::{
    cluster::{Node, Partition},
    gres, hostlist,
    system::{Cpu, Gpu, NodeGroup, PartitionNote, Role, System},
};

use super::drift::{hosts, is_same_memory};

/// What Slurm cannot know, such as models and purposes, is kept from the record.
pub fn redraft(system: &mut System, snapshot: &Snapshot) {
    let (old, service): (Vec<NodeGroup>, Vec<NodeGroup>) =
        system.node_groups.drain(..).partition(|it| it.role == Role::Compute);
    let old_group: BTreeMap<String, usize> = (0..)
        .zip(&old)
        .flat_map(|(index, it)| hosts(it).into_iter().map(move |host| (host, index)))
        .collect();
    let service_hosts: Vec<String> = service.iter().flat_map(hosts).collect();

    let mut alike: Vec<(NodeGroup, Vec<&str>)> = Vec::new();
    for node in snapshot.nodes.iter().filter(|node| !service_hosts.contains(&node.name)) {
        let known = old_group
            .get(&node.name)
            .map(|index| &old[*index])
            .or(old.first().filter(|it| old.len() == 1 && it.hostlist.is_none()));
        let group = describe(node, known.cloned().unwrap_or_default());
        match alike.iter_mut().find(|(other, _)| *other == group) {
            Some((_, names)) => names.push(&node.name),
            None => alike.push((group, vec![&node.name])),
        }
    }
    let named = alike
        .into_iter()
        .map(|(group, names)| NodeGroup { hostlist: Some(hostlist::compress(&names)), ..group });
    system.node_groups = named.chain(service).collect();

    let note = |partition: &Partition| {
        let names: Vec<&str> = snapshot
            .nodes
            .iter()
            .filter(|node| node.partitions.contains(&partition.name))
            .map(|node| node.name.as_str())
            .collect();
        PartitionNote {
            name: partition.name.clone(),
            purpose: system
                .partitions
                .iter()
                .find(|it| it.name == partition.name)
                .and_then(|it| it.purpose.clone()),
            hostlist: Some(hostlist::compress(&names)),
            max_time: partition.max_time.map(|time| time.for_sbatch()),
        }
    };
    system.partitions =
        snapshot.partitions.iter().filter(|partition| !partition.is_hidden).map(note).collect();
}

fn describe(node: &Node, known: NodeGroup) -> NodeGroup {
    let small = |number: u64| u16::try_from(number).ok().filter(|it| *it > 0);
    let slurm_type = node.gpus.iter().find_map(|gpus| gpus.kind.clone());
    let same_gpu =
        known.gpu.clone().filter(|gpu| gpu.slurm_type.is_none() || gpu.slurm_type == slurm_type);
    let gpu = small(gres::total(&node.gpus)).map(|count| Gpu {
        count,
        slurm_type,
        ..same_gpu.unwrap_or_default()
    });
    let name = if gpu.is_some() { "GPU nodes" } else { "CPU nodes" };
    NodeGroup {
        name: if known.name.is_empty() { name.to_owned() } else { known.name },
        hostlist: None,
        count: None,
        cpu: Some(Cpu {
            sockets: small(node.sockets),
            cores_per_socket: small(node.cores_per_socket),
            ..known.cpu.unwrap_or_default()
        }),
        memory_gb: known
            .memory_gb
            .filter(|gb| is_same_memory(*gb, node.memory_mib))
            .or(Some(installed_gb(node.memory_mib))),
        gpu,
        ..known
    }
}

/// Memory is fitted in sizes such as 64, 96 and 128 GB.
fn installed_gb(slurm_mib: u64) -> f64 {
    let sizes = (0..16).flat_map(|power| [2, 3].map(|factor| f64::from(factor << power)));
    sizes
        .into_iter()
        .find(|gb| is_same_memory(*gb, slurm_mib))
        .unwrap_or(slurm_mib.div_ceil(1024) as f64)
}
