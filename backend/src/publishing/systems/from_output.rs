//! Proposing a node group from what one node's tools print.

use hpc_portal_formats::hardware::{self, NodeSummary};
use hpc_portal_shared::system::{Cpu, Gpu, NodeGroup, System};
use serde_json::Value;

use super::from_slurm::{installed_gb, positive_u16};
use crate::failure::Failure;

/// The record with one more node group, which does not say yet how many nodes it has.
pub fn add_group_from_output(record: Value, pasted: &str) -> Result<System, Failure> {
    let refusal = |reason: &str| Failure::invalid(format!("No node group was added: {reason}."));

    let mut system: System =
        serde_json::from_value(record).map_err(|_| refusal("only a system has node groups"))?;
    let summary = hardware::summarise(pasted).map_err(|reason| refusal(&reason))?;

    if summary.gpus.windows(2).any(|pair| pair[0].name != pair[1].name) {
        return Err(refusal("the node has several kinds of GPU, and a group has one"));
    }

    let gpu = describe_gpu(&summary);
    system.node_groups.push(NodeGroup {
        name: if gpu.is_some() { "GPU nodes" } else { "CPU nodes" }.to_owned(),
        cpu: describe_cpu(&summary),
        memory_gb: summary.memory_mib.map(installed_gb),
        gpu,
        ..NodeGroup::default()
    });
    Ok(system)
}

fn describe_cpu(summary: &NodeSummary) -> Option<Cpu> {
    let cpu = summary.cpu.as_ref()?;
    let count = |number: Option<u32>| positive_u16(number?.into());

    let architecture = cpu.architecture.as_deref().map(|name| match name {
        "x86_64" => "x86-64",
        "aarch64" => "Arm",
        other => other,
    });

    Some(Cpu {
        model: cpu.model.clone(),
        architecture: architecture.map(str::to_owned),
        sockets: count(cpu.sockets),
        cores_per_socket: count(cpu.cores_per_socket),
        threads_per_core: count(cpu.threads_per_core),
        numa_domains_per_socket: count(
            summary
                .numa_domains
                .zip(cpu.sockets)
                .and_then(|(domains, sockets)| domains.checked_div(sockets)),
        ),
        ..Cpu::default()
    })
}

fn describe_gpu(summary: &NodeSummary) -> Option<Gpu> {
    let first = summary.gpus.first()?;

    Some(Gpu {
        count: positive_u16(summary.gpus.len() as u64)?,
        model: first.name.clone(),
        memory_gb: first.memory_mib.map(|size| size.div_ceil(1024) as f64),
        ..Gpu::default()
    })
}
