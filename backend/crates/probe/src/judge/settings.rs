//! Judges the versions, settings and cores that should be the same on like nodes.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_formats::hardware::Inventory;
use hpc_portal_shared::health::{Basis, Check, Finding};

use super::{
    Expectations, Node, gpus_of, ports_of,
    standard::{expected_value, majorities},
};

/// A node's versions and settings, by the names that a record uses for them.
pub fn settings(inventory: &Inventory) -> BTreeMap<String, String> {
    // A node may hold several cards of one model, so a name can have several values.
    let mut values_by_name: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for (name, value) in readings(inventory) {
        if let Some(value) = value {
            values_by_name.entry(name).or_default().insert(value);
        }
    }

    values_by_name
        .into_iter()
        .map(|(name, values)| (name, Vec::from_iter(values).join(" and ")))
        .collect()
}

/// The name of each version and setting, with its value if that was read.
fn readings(inventory: &Inventory) -> Vec<(String, Option<&str>)> {
    let mut readings: Vec<(String, Option<&str>)> = Vec::new();

    for (name, version) in &inventory.versions {
        readings.push((version_label(name), Some(version.as_str())));
    }

    if let Some(bios) = &inventory.bios {
        readings.push(("BIOS version".to_owned(), bios.version.as_deref()));
        for (name, value) in &bios.settings {
            readings.push((format!("BIOS setting {name}"), Some(value.as_str())));
        }
    }

    if let Some(cpu) = &inventory.cpu {
        let smt = cpu.threads_per_core.map(|threads| if threads > 1 { "on" } else { "off" });
        readings.push(("CPU governor".to_owned(), cpu.governor.as_deref()));
        readings.push(("SMT".to_owned(), smt));
    }

    for port in ports_of(inventory) {
        let model = port.model.as_ref().unwrap_or(&port.adapter);
        readings.push((format!("{model} firmware"), port.firmware.as_deref()));
    }

    for gpu in gpus_of(inventory) {
        readings.push(("GPU firmware".to_owned(), gpu.vbios.as_deref()));
    }

    readings
}

fn version_label(name: &str) -> String {
    match name {
        "kernel" => "Kernel".to_owned(),
        "ofed" => "OFED".to_owned(),
        "nvidia" => "NVIDIA driver".to_owned(),
        module => format!("{module} driver"),
    }
}

pub(super) fn judge(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    let settings_of_nodes: Vec<BTreeMap<String, String>> =
        nodes.iter().map(|node| settings(node.inventory)).collect();
    let usual_values = majorities(settings_of_nodes.iter().flatten());

    let mut recorded_values: BTreeMap<String, &String> = BTreeMap::new();
    for (name, value) in &expected.settings {
        recorded_values.entry(normalise(name)).or_insert(value);
    }

    let mut findings: Vec<Finding> = Vec::new();
    for (node, own_settings) in nodes.iter().zip(&settings_of_nodes) {
        for (name, value) in own_settings {
            // Normalising every name of every node is slow, and an empty record has no use for it.
            let recorded = if recorded_values.is_empty() {
                None
            } else {
                recorded_values.get(&normalise(name)).copied()
            };
            let usual = usual_values.get(name).copied();

            if let Some((wanted, basis)) = expected_value(recorded, usual)
                && !fits(value, wanted, basis)
            {
                let finding = node.warning(Check::Setting, name, format!("{name} differs"));
                findings.push(finding.comparing(wanted, basis, value));
            }
        }

        findings.extend(judge_core_count(expected, node));
    }
    findings
}

/// Shortens a name, so that a record's "BIOS" finds "BIOS version", and "nvidia" "NVIDIA driver".
fn normalise(name: &str) -> String {
    let name = name.trim().to_lowercase();
    name.trim_end_matches(" version").trim_end_matches(" driver").to_owned()
}

/// Whether a value is the wanted one. A record may give only a version's start: 5.8 for 5.8-1.0.1.
fn fits(value: &str, wanted: &str, basis: Basis) -> bool {
    let Some((start, rest)) = value.split_at_checked(wanted.len()) else { return false };
    if !start.eq_ignore_ascii_case(wanted) {
        return false;
    }

    rest.is_empty() || (basis == Basis::Record && rest.starts_with(['.', '-']))
}

pub(super) fn count_cores(inventory: &Inventory) -> Option<u64> {
    let cpu = inventory.cpu.as_ref()?;
    Some(u64::from(cpu.sockets?) * u64::from(cpu.cores_per_socket?))
}

fn judge_core_count(expected: &Expectations, node: &Node) -> Option<Finding> {
    let wanted = expected.cores?;
    let found = count_cores(node.inventory)?;
    if found >= wanted {
        return None;
    }

    let finding = node.fault(Check::CoreCount, "Processors", "Cores are missing");
    Some(finding.comparing(format!("{wanted} cores"), Basis::Record, format!("{found} cores")))
}
