//! Reads a node's firmware, processors and OFED version from `dmidecode`, `lscpu` and `ofed_info`.

use super::{Bios, Cpu, Inventory, Section};
use crate::text::{starts_with_digit, value_of};

const OFED_PREFIXES: [&str; 5] =
    ["MLNX_OFED_LINUX-", "OFED-internal-", "MLNX_OFED-", "MLNX_EN-", "OFED-"];

pub(super) fn read_dmidecode(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    if let Some(block) = bios_block(text) {
        let field = |key: &str| value_of(&block, key).map(str::to_owned);

        inventory.bios = Some(Bios {
            vendor: field("Vendor"),
            version: field("Version"),
            date: field("Release Date"),
            ..Bios::default()
        });
        return Ok(true);
    }

    let has_banner = text.lines().any(is_dmidecode_banner);
    if has_banner {
        let reason = "dmidecode printed no BIOS Information; run it as root, with -t bios";
        inventory.unreadable.insert(Section::Bios, reason.to_owned());
    }
    Ok(has_banner)
}

/// The lines from the BIOS's heading to the next handle.
fn bios_block(text: &str) -> Option<String> {
    let is_heading =
        |line: &str| matches!(line.trim(), "BIOS Information" | "Platform Firmware Information");

    let from_heading = text.lines().skip_while(|line| !is_heading(line));
    let lines: Vec<&str> =
        from_heading.take_while(|line| !line.trim_start().starts_with("Handle ")).collect();

    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn is_dmidecode_banner(line: &str) -> bool {
    line.trim_start().starts_with("# dmidecode ") && line.contains('.')
}

pub(super) fn read_lscpu(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let Some(architecture) = value_of(text, "Architecture") else { return Ok(false) };
    let Some(cpus) = count_of(text, "CPU(s)") else { return Ok(false) };

    let threads_per_core = count_of(text, "Thread(s) per core");
    // Without firmware tables, an ARM machine tells only of its clusters of cores.
    let sockets = count_of(text, "Socket(s)").or_else(|| count_of(text, "Cluster(s)"));

    inventory.cpu = Some(Cpu {
        architecture: Some(architecture.to_owned()),
        model: value_of(text, "Model name").map(str::to_owned),
        cpus: Some(cpus),
        sockets,
        cores_per_socket: cores_per_socket(text, cpus, threads_per_core, sockets),
        threads_per_core,
        governor: None,
    });
    Ok(true)
}

fn cores_per_socket(
    text: &str,
    cpus: u32,
    threads_per_core: Option<u32>,
    sockets: Option<u32>,
) -> Option<u32> {
    // Each kind of core has a block of its own.
    let has_several_kinds = text.matches("Core(s) per ").count() > 1;
    if has_several_kinds {
        return cpus.checked_div(threads_per_core?)?.checked_div(sockets?);
    }

    if let Some(cores) = count_of(text, "Core(s) per socket") {
        return Some(cores);
    }

    let cores_per_cluster = count_of(text, "Core(s) per cluster")?;
    let clusters = count_of(text, "Cluster(s)")?;
    cores_per_cluster.checked_mul(clusters)?.checked_div(sockets?)
}

fn count_of(text: &str, key: &str) -> Option<u32> {
    value_of(text, key)?.parse().ok()
}

pub(super) fn read_ofed_info(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let Some(version) = text.lines().find_map(ofed_version) else { return Ok(false) };

    inventory.versions.insert("ofed".to_owned(), version.to_owned());
    Ok(true)
}

/// The version in a line such as `MLNX_OFED_LINUX-5.8-1.0.1.1:`.
fn ofed_version(line: &str) -> Option<&str> {
    let name = line.trim().strip_suffix(':')?.split(' ').next()?;
    let version = OFED_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix))?;

    starts_with_digit(version).then_some(version)
}
