//! A record's figures as the label-and-value lines of its page. What is unknown is left out.

use hpc_portal_shared::{
    system::{
        Access, Adapter, Cpu, Disk, Gpu, Network, NodeGroup, PartitionNote, Software, Status,
        StorageTier, System, Totals,
    },
    units::TimeLimit,
    words,
    words::figure,
};

pub type Facts = Vec<(&'static str, String)>;

pub fn known<const N: usize>(facts: [(&'static str, Option<String>); N]) -> Facts {
    facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    Some(parts.into_iter().flatten().collect::<Vec<String>>().join(", "))
        .filter(|text| !text.is_empty())
}

fn measure(value: Option<f64>, unit: &str) -> Option<String> {
    value.map(|value| format!("{} {unit}", figure(value)))
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Planned => "Planned",
        Status::InService => "In service",
        Status::Retired => "Retired",
    }
}

pub fn totals(totals: &Totals) -> Facts {
    let has_gpus = totals.gpus != Some(0);
    known([
        ("Nodes", totals.nodes.map(words::grouped)),
        ("Cores", totals.cores.map(words::grouped)),
        ("Memory", measure(totals.memory_gb, "GB")),
        ("GPUs", totals.gpus.filter(|_| has_gpus).map(words::grouped)),
        ("GPU peak, FP64", measure(totals.gpu_fp64_tflops.filter(|_| has_gpus), "TFlop/s")),
        ("CPU peak, FP64", measure(totals.cpu_fp64_tflops, "TFlop/s")),
    ])
}

pub fn node(group: &NodeGroup) -> Facts {
    known([
        ("Names", group.hostlist.clone()),
        ("Model", group.model.clone()),
        ("Processors", group.cpu.as_ref().and_then(processors)),
        ("Cores", group.cores().map(words::grouped)),
        ("Memory", measure(group.memory_gb, "GB")),
        (
            "GPUs",
            group
                .gpu
                .as_ref()
                .map(|gpu| format!("{} × {}", gpu.count, gpu.model.as_deref().unwrap_or("GPU"))),
        ),
        ("Each GPU", group.gpu.as_ref().and_then(one_gpu)),
    ])
    .into_iter()
    .chain(group.disks.iter().filter_map(disk).map(|text| ("Disk", text)))
    .chain(group.adapters.iter().filter_map(adapter).map(|text| ("Adapter", text)))
    .collect()
}

fn times(count: Option<u16>, what: &str) -> Option<String> {
    Some(count.map_or_else(|| what.to_owned(), |count| format!("{count} × {what}")))
}

fn disk(disk: &Disk) -> Option<String> {
    let what = [measure(disk.size_gb, "GB"), disk.kind.clone()]
        .into_iter()
        .flatten()
        .collect::<Vec<String>>()
        .join(" ");
    let purpose = disk.purpose.as_ref().map(|purpose| format!(": {purpose}")).unwrap_or_default();
    Some(times(disk.count, if what.is_empty() { "disk" } else { &what })? + &purpose)
}

fn adapter(adapter: &Adapter) -> Option<String> {
    let width = adapter.pcie_width.map(|lanes| format!("PCIe x{lanes}"));
    joined([
        times(adapter.count, &adapter.model),
        adapter.fabric.clone(),
        width,
        measure(adapter.pcie_gt_per_s, "GT/s"),
    ])
}

pub fn longest_job(partition: &PartitionNote) -> String {
    let limit: Option<TimeLimit> = partition.max_time.as_ref().and_then(|time| time.parse().ok());
    limit.map_or_else(|| "–".to_owned(), |limit| limit.to_string())
}

/// All but its prose, for searching.
pub fn plain_text(system: &System) -> String {
    let mut parts = vec![
        system.summary.as_ref().map(|it| it.trim_end_matches('.').to_owned()),
        system.kind.clone(),
    ];
    let facts = system.node_groups.iter().flat_map(node).chain(software(&system.software));
    parts.extend(facts.map(|(label, value)| Some(format!("{label}: {value}"))));
    parts.extend(system.node_groups.iter().map(|group| Some(group.name.clone())));
    parts.extend([system.access.login_host.clone(), system.access.jump_host.clone()]);
    parts.extend(system.networks.iter().map(|it| joined([Some(it.name.clone()), network(it)])));
    parts.extend(
        system.drivers.iter().map(|it| joined([Some(it.name.clone()), it.version.clone()])),
    );
    parts.extend(
        system.software.mpi.iter().map(|it| joined([Some(it.name.clone()), it.version.clone()])),
    );
    parts.extend(system.storage.iter().map(|tier| {
        let role = tier.role.map(|role| format!("{role:?} storage"));
        joined([Some(tier.mount.clone()), role, tier.purpose.clone(), tier.file_system.clone()])
    }));
    parts.extend(system.partitions.iter().map(|it| Some(it.name.clone())));
    parts.extend(system.sections.iter().map(|it| Some(it.title.clone())));
    parts.into_iter().flatten().map(|part| part + ". ").collect()
}

fn processors(cpu: &Cpu) -> Option<String> {
    let model =
        cpu.sockets.map(|sockets| format!("{sockets} × {}", cpu.model.as_deref().unwrap_or("CPU")));
    let cores = cpu.cores_per_socket.map(|cores| format!("{} each", words::count(cores, "core")));
    joined([model.or_else(|| cpu.model.clone()), cores, measure(cpu.ghz, "GHz")])
}

fn one_gpu(gpu: &Gpu) -> Option<String> {
    joined([
        measure(gpu.memory_gb, "GB of memory"),
        measure(gpu.memory_gb_per_s, "GB/s"),
        gpu.cores.map(|cores| words::count(cores, "core")),
        measure(gpu.fp64_gflops, "GFlop/s in FP64"),
    ])
}

pub fn network(network: &Network) -> Option<String> {
    joined([
        measure(network.gbit_per_s, "Gb/s"),
        network.topology.clone(),
        network.switches.clone(),
    ])
}

pub fn software(software: &Software) -> Facts {
    known([
        ("Operating system", software.operating_system.clone()),
        ("Scheduler", software.scheduler.clone()),
        ("Compilers", joined(software.compilers.iter().cloned().map(Some))),
        ("Tools", joined(software.tools.iter().cloned().map(Some))),
    ])
}

pub fn storage(tier: &StorageTier) -> Facts {
    known([
        ("Size", measure(tier.size_tb, "TB")),
        ("File system", tier.file_system.clone()),
        ("Network", tier.network.clone()),
        // Silence here would be taken for "safe".
        (
            "Backup",
            Some(
                tier.backed_up
                    .map_or("Not stated", |yes| if yes { "Yes" } else { "None" })
                    .to_owned(),
            ),
        ),
        (
            "Purge",
            Some(
                tier.purge_rule
                    .clone()
                    .or_else(|| crate::content::records::system::tier_rules::purge_rule(tier))
                    .unwrap_or_else(|| "Not stated".to_owned()),
            ),
        ),
    ])
}

pub fn ssh_command(access: &Access, user: &str) -> Option<String> {
    let jump =
        access.jump_host.as_ref().map(|host| format!("-J {user}@{host} ")).unwrap_or_default();
    Some(format!("ssh {jump}{user}@{}", access.login_host.as_ref()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_their_zeros_before_the_point() {
        assert_eq!(
            [100.0, 2.6, 42.56, 1024.004, 0.05].map(figure),
            ["100", "2.6", "42.56", "1,024", "0.05"]
        );
    }
}
