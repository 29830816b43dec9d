//! A relative QOS gives its limits in per cent: of its partition, or else of the cluster.

use super::{Node, Partition, Qos, Resource};

/// Turns per cent into amounts. A QOS keeps its percentages where the whole is not known.
pub fn resolve_relative_qos(all_qos: &mut [Qos], partitions: &[Partition], nodes: &[Node]) {
    for qos in all_qos.iter_mut().filter(|qos| qos.has_percentages) {
        let owner =
            partitions.iter().find(|partition| partition.own_qos.as_ref() == Some(&qos.name));
        let is_whole_known = match owner {
            Some(partition) => !partition.totals.is_empty(),
            None => includes_every_node(nodes, partitions),
        };
        if !is_whole_known {
            continue;
        }

        let limits = qos.limits.iter_mut().chain(&mut qos.running_minutes).chain(&mut qos.minimums);
        for limit in limits.filter(|limit| limit.resource.is_hardware()) {
            let whole = match owner {
                Some(partition) => partition.total(&limit.resource),
                None => nodes.iter().map(|node| node_amount(node, &limit.resource)).sum(),
            };
            limit.most = whole.saturating_mul(limit.most.min(100)) / 100;
        }

        qos.has_percentages = false;
    }
}

fn includes_every_node(nodes: &[Node], partitions: &[Partition]) -> bool {
    let is_complete = |partition: &Partition| {
        let seen = nodes.iter().filter(|node| node.partitions.contains(&partition.name));
        seen.count() as u64 >= partition.total(&Resource::Nodes)
    };

    !nodes.is_empty() && partitions.iter().all(is_complete)
}

fn node_amount(node: &Node, resource: &Resource) -> u64 {
    match resource {
        Resource::Cores => node.cores,
        Resource::Mebibytes => node.memory_mib,
        Resource::Gpus(kind) => {
            let counted = node.gpus.iter().filter(|gpus| kind.is_none() || gpus.kind == *kind);
            counted.map(|gpus| gpus.count).sum()
        }
        _ => 1,
    }
}
