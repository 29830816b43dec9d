//! A record's figures as the label-and-value lines of its page. What is unknown is left out.

use hpc_portal_shared::{
    submission::Rates,
    system::{
        Access, Adapter, Cpu, Disk, Gpu, Interconnect, Network, NodeGroup, PartitionNote, Software,
        Status, StorageTier, System, Totals,
    },
    units::TimeLimit,
    words::{self, figure},
};

use super::{scale, tier_rules};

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
        ("Memory", totals.memory_gb.map(scale::gigabytes)),
    ]);

    if totals.gpus != Some(0) {
        facts.extend(known([
            ("GPUs", totals.gpus.map(words::grouped)),
            ("GPU peak, FP64", totals.gpu_fp64_tflops.map(scale::teraflops)),
        ]));
    }

    facts.extend(known([("CPU peak, FP64", totals.cpu_fp64_tflops.map(scale::teraflops))]));
    facts
}

/// The whole system's peaks at the precisions that `totals` does not have.
pub fn gpu_peaks(system: &System) -> Vec<String> {
    let peaks = system.gpu_peaks().into_iter();
    peaks
        .map(|(precision, tflops)| format!("{} in {precision}", scale::teraflops(tflops)))
        .collect()
}

pub fn node(group: &NodeGroup) -> Facts {
    let cpu = group.cpu.as_ref();
    let gpu = group.gpu.as_ref();

    let mut facts = known([
        ("Names", group.hostlist.clone()),
        ("Model", group.model.clone()),
        ("Processors", cpu.and_then(processors)),
        (
            "Architecture",
            cpu.and_then(|cpu| join_known([cpu.architecture.clone(), cpu.core_design.clone()])),
        ),
        ("Cores", cores(group)),
        ("NUMA domains", cpu.and_then(numa_domains)),
        ("Memory", memory(group.memory_gb, &group.memory_kind)),
        ("GPUs", gpu.map(gpus)),
        ("Each GPU", gpu.and_then(one_gpu)),
        ("Each GPU's peaks", gpu.and_then(peaks)),
        ("Between GPUs", gpu.and_then(|gpu| interconnect(gpu.interconnect.as_ref()?))),
        ("CPU to GPU", gpu.and_then(|gpu| interconnect(gpu.cpu_link.as_ref()?))),
        (
            "Unified memory",
            group
                .has_unified_memory
                .map(|is_unified| if is_unified { "Yes" } else { "No" }.to_owned()),
        ),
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

fn cores(group: &NodeGroup) -> Option<String> {
    let threads = group.cpu.as_ref()?.threads_per_core.filter(|threads| *threads > 1);
    join_known([
        Some(words::grouped(group.cores()?)),
        threads.map(|threads| format!("with {threads} threads each")),
    ])
}

fn numa_domains(cpu: &Cpu) -> Option<String> {
    let per_socket = cpu.numa_domains_per_socket?;

    Some(match cpu.sockets {
        Some(sockets) => words::grouped(u32::from(sockets) * u32::from(per_socket)),
        None => format!("{per_socket} in each socket"),
    })
}

/// Such as “96 GB HBM3”.
pub fn memory(gigabytes: Option<f64>, kind: &Option<String>) -> Option<String> {
    let parts: Vec<String> =
        gigabytes.map(scale::gigabytes).into_iter().chain(kind.clone()).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

fn gpus(gpu: &Gpu) -> String {
    let modules = format!("{} × {}", gpu.count, gpu.model.as_deref().unwrap_or("GPU"));

    match gpu.dies_per_module() {
        1 => modules,
        dies => format!("{modules}, with {dies} dies each, so jobs see {} GPUs", gpu.devices()),
    }
}

fn peaks(gpu: &Gpu) -> Option<String> {
    join_known(
        gpu.peaks
            .iter()
            .map(|peak| Some(format!("{} in {}", scale::teraflops(peak.tflops), peak.precision))),
    )
}

pub fn interconnect(link: &Interconnect) -> Option<String> {
    join_known([Some(link.name.clone()), link.gb_per_s.map(scale::gigabytes_per_second)])
}

fn one_gpu(gpu: &Gpu) -> Option<String> {
    join_known([
        gpu.memory_gb.map(|size| {
            format!(
                "{} of {}",
                scale::gigabytes(size),
                gpu.memory_kind.as_deref().unwrap_or("memory")
            )
        }),
        gpu.memory_gb_per_s.map(scale::gigabytes_per_second),
        gpu.cores.map(|cores| words::count(cores, "core")),
        gpu.fp64_gflops.map(|peak| format!("{} in FP64", scale::gigaflops(peak))),
    ])
}

fn disk(disk: &Disk) -> String {
    let size = disk.size_gb.map(scale::gigabytes);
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
        with_unit(adapter.gbit_per_s, "Gb/s"),
        adapter.pcie_width.map(|lanes| format!("PCIe x{lanes}")),
        with_unit(adapter.pcie_gt_per_s, "GT/s"),
    ])
}

pub fn longest_job(partition: &PartitionNote) -> String {
    let limit: Option<TimeLimit> = partition.max_time.as_ref().and_then(|time| time.parse().ok());
    limit.map_or_else(|| "–".to_owned(), |limit| limit.to_string())
}

/// A partition's limits, but for that on time.
pub fn partition_limits(partition: &PartitionNote) -> Vec<String> {
    let sharing = |is_whole: bool| if is_whole { "Whole nodes" } else { "Shared nodes" }.to_owned();
    let limits = [
        partition.has_whole_nodes.map(sharing),
        partition.max_nodes.map(|nodes| format!("{} for a job", words::count(nodes, "node"))),
        partition
            .max_running_jobs
            .map(|jobs| format!("{} for a user", words::count(jobs, "running job"))),
        partition.max_jobs.map(|jobs| format!("{} in all for a user", words::count(jobs, "job"))),
    ];
    limits.into_iter().flatten().collect()
}

/// One line for each price, and one for each way in which a job pays for more.
pub fn rates(rates: &Rates) -> Vec<String> {
    let lines = [
        with_unit(rates.core_hour, "for a core-hour"),
        with_unit(rates.gpu_hour, "for a GPU-hour"),
        with_unit(rates.node_hour, "for a node-hour"),
        with_unit(rates.memory_gb_per_core, "GB count as a core, if that is more"),
        with_unit(rates.cores_per_gpu, "cores count as a GPU, if that is more"),
        with_unit(rates.memory_gb_per_gpu, "GB count as a GPU, if that is more"),
    ];
    lines.into_iter().flatten().collect()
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
        ("Containers", join_known(software.container_runtimes.iter().cloned().map(Some))),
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
        ("Size", tier.size_tb.map(scale::terabytes)),
        (
            "Default quota",
            join_known([
                tier.default_quota_gb.map(scale::quota),
                tier.default_quota_files.map(|files| words::count(files, "file")),
            ]),
        ),
        ("File system", tier.file_system.clone()),
        ("Network", tier.network.clone()),
        ("Backup", Some(backup.to_owned())),
        ("Purge", Some(purge)),
    ])
}

pub fn ssh_command(access: &Access, user: &str) -> Option<String> {
    let login_host = access.login_host.as_ref()?;
    Some(format!("ssh {}{user}@{login_host}", ssh_options(access, user)))
}

/// The options that ssh and scp need, each with a space after it.
pub fn ssh_options(access: &Access, user: &str) -> String {
    match (&access.identity_file, &access.jump_host) {
        // `-J` would not give the key to the jump host.
        (Some(key), Some(host)) => {
            format!("-i {key} -o \"ProxyCommand ssh -i {key} -W %h:%p {user}@{host}\" ")
        }
        (Some(key), None) => format!("-i {key} "),
        (None, Some(host)) => format!("-J {user}@{host} "),
        (None, None) => String::new(),
    }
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
