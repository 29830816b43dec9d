//! A record's figures as the label-and-value lines of its page. What is unknown is left out.

use hpc_portal_shared::{
    system::{
        Access, Adapter, Cpu, Disk, Gpu, Network, NodeGroup, PartitionNote, Software, Status,
        StorageTier, System, Totals,
    },
    units::TimeLimit,
    words::{self, figure},
};

use super::tier_rules;

/// Labels, each with its value.
pub type Facts = Vec<(&'static str, String)>;

/// Keeps the facts whose values are known.
pub fn known<const N: usize>(facts: [(&'static str, Option<String>); N]) -> Facts {
    facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Planned => "Planned",
        Status::InService => "In service",
        Status::Retired => "Retired",
    }
}

pub fn totals(totals: &Totals) -> Facts {
    let mut facts = known([
        ("Nodes", totals.nodes.map(words::grouped)),
        ("Cores", totals.cores.map(words::grouped)),
        ("Memory", with_unit(totals.memory_gb, "GB")),
    ]);

    if totals.gpus != Some(0) {
        facts.extend(known([
            ("GPUs", totals.gpus.map(words::grouped)),
            ("GPU peak, FP64", with_unit(totals.gpu_fp64_tflops, "TFlop/s")),
        ]));
    }

    facts.extend(known([("CPU peak, FP64", with_unit(totals.cpu_fp64_tflops, "TFlop/s"))]));
    facts
}

pub fn node(group: &NodeGroup) -> Facts {
    let mut facts = known([
        ("Names", group.hostlist.clone()),
        ("Model", group.model.clone()),
        ("Processors", group.cpu.as_ref().and_then(processors)),
        ("Cores", group.cores().map(words::grouped)),
        ("Memory", with_unit(group.memory_gb, "GB")),
        ("GPUs", group.gpu.as_ref().map(gpus)),
        ("Each GPU", group.gpu.as_ref().and_then(one_gpu)),
    ]);

    facts.extend(group.disks.iter().map(disk).map(|text| ("Disk", text)));
    facts.extend(group.adapters.iter().filter_map(adapter).map(|text| ("Adapter", text)));
    facts
}

fn processors(cpu: &Cpu) -> Option<String> {
    let model = match cpu.sockets {
        Some(sockets) => Some(format!("{sockets} × {}", cpu.model.as_deref().unwrap_or("CPU"))),
        None => cpu.model.clone(),
    };
    let cores = cpu.cores_per_socket.map(|cores| format!("{} each", words::count(cores, "core")));

    join_known([model, cores, with_unit(cpu.ghz, "GHz")])
}

fn gpus(gpu: &Gpu) -> String {
    format!("{} × {}", gpu.count, gpu.model.as_deref().unwrap_or("GPU"))
}

fn one_gpu(gpu: &Gpu) -> Option<String> {
    join_known([
        with_unit(gpu.memory_gb, "GB of memory"),
        with_unit(gpu.memory_gb_per_s, "GB/s"),
        gpu.cores.map(|cores| words::count(cores, "core")),
        with_unit(gpu.fp64_gflops, "GFlop/s in FP64"),
    ])
}

fn disk(disk: &Disk) -> String {
    let size = with_unit(disk.size_gb, "GB");
    let parts: Vec<String> = [size, disk.kind.clone()].into_iter().flatten().collect();
    let description = parts.join(" ");

    let disks = with_count(disk.count, if description.is_empty() { "disk" } else { &description });
    match &disk.purpose {
        Some(purpose) => format!("{disks}: {purpose}"),
        None => disks,
    }
}

fn adapter(adapter: &Adapter) -> Option<String> {
    join_known([
        Some(with_count(adapter.count, &adapter.model)),
        adapter.fabric.clone(),
        adapter.pcie_width.map(|lanes| format!("PCIe x{lanes}")),
        with_unit(adapter.pcie_gt_per_s, "GT/s"),
    ])
}

pub fn longest_job(partition: &PartitionNote) -> String {
    let limit: Option<TimeLimit> = partition.max_time.as_ref().and_then(|time| time.parse().ok());
    limit.map_or_else(|| "–".to_owned(), |limit| limit.to_string())
}

pub fn network(network: &Network) -> Option<String> {
    join_known([
        with_unit(network.gbit_per_s, "Gb/s"),
        network.topology.clone(),
        network.switches.clone(),
    ])
}

pub fn software(software: &Software) -> Facts {
    known([
        ("Operating system", software.operating_system.clone()),
        ("Scheduler", software.scheduler.clone()),
        ("Compilers", join_known(software.compilers.iter().cloned().map(Some))),
        ("Tools", join_known(software.tools.iter().cloned().map(Some))),
    ])
}

pub fn storage(tier: &StorageTier) -> Facts {
    // Silence on these two would be taken for "safe".
    let backup = match tier.backed_up {
        Some(true) => "Yes",
        Some(false) => "None",
        None => "Not stated",
    };
    let purge_rule = tier.purge_rule.clone().or_else(|| tier_rules::purge_rule(tier));
    let purge = purge_rule.unwrap_or_else(|| "Not stated".to_owned());

    known([
        ("Size", with_unit(tier.size_tb, "TB")),
        ("File system", tier.file_system.clone()),
        ("Network", tier.network.clone()),
        ("Backup", Some(backup.to_owned())),
        ("Purge", Some(purge)),
    ])
}

pub fn ssh_command(access: &Access, user: &str) -> Option<String> {
    let login_host = access.login_host.as_ref()?;
    let jump = match &access.jump_host {
        Some(host) => format!("-J {user}@{host} "),
        None => String::new(),
    };

    Some(format!("ssh {jump}{user}@{login_host}"))
}

/// All of a system's record but its prose, as one text for searching.
pub fn plain_text(system: &System) -> String {
    let summary = system.summary.as_ref().map(|summary| summary.trim_end_matches('.').to_owned());
    let mut parts = vec![summary, system.kind.clone()];

    let facts = system.node_groups.iter().flat_map(node).chain(software(&system.software));
    parts.extend(facts.map(|(label, value)| Some(format!("{label}: {value}"))));
    parts.extend(system.node_groups.iter().map(|group| Some(group.name.clone())));
    parts.extend([system.access.login_host.clone(), system.access.jump_host.clone()]);

    for fabric in &system.networks {
        parts.push(join_known([Some(fabric.name.clone()), network(fabric)]));
    }
    for driver in &system.drivers {
        parts.push(join_known([Some(driver.name.clone()), driver.version.clone()]));
    }
    for stack in &system.software.mpi {
        parts.push(join_known([Some(stack.name.clone()), stack.version.clone()]));
    }

    parts.extend(system.storage.iter().map(tier_in_plain_text));
    parts.extend(system.partitions.iter().map(|partition| Some(partition.name.clone())));
    parts.extend(system.sections.iter().map(|section| Some(section.title.clone())));

    parts.into_iter().flatten().map(|part| part + ". ").collect()
}

fn tier_in_plain_text(tier: &StorageTier) -> Option<String> {
    let role = tier.role.map(|role| format!("{role:?} storage"));
    join_known([Some(tier.mount.clone()), role, tier.purpose.clone(), tier.file_system.clone()])
}

/// Joins the known parts with commas. `None` if that leaves no text.
fn join_known(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    let known: Vec<String> = parts.into_iter().flatten().collect();
    let text = known.join(", ");

    if text.is_empty() { None } else { Some(text) }
}

fn with_unit(value: Option<f64>, unit: &str) -> Option<String> {
    value.map(|value| format!("{} {unit}", figure(value)))
}

fn with_count(count: Option<u16>, what: &str) -> String {
    match count {
        Some(count) => format!("{count} × {what}"),
        None => what.to_owned(),
    }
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
