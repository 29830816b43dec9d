//! Judges InfiniBand, Omni-Path and RDMA Ethernet ports.

use hpc_portal_formats::hardware::{DeviceRole, Port};
use hpc_portal_shared::{
    health::{Basis, Check, Finding, Severity},
    words,
};

use super::{
    Expectations, Node, ports_of,
    standard::{from_tenths, least_allowed, majorities, to_tenths},
};

/// The subject of a finding that is about no one port.
pub(super) const ALL_PORTS: &str = "Fabric ports";

/// Omni-Path rates a link's quality from 0 to 5, and a good link has at least this.
const MIN_LINK_QUALITY: u8 = 4;

pub(super) fn judge(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    let all_ports = || nodes.iter().flat_map(|node| ports_of(node.inventory));
    let states =
        all_ports().filter(|port| port.state.is_some()).map(|port| (port.name(), port.is_active()));
    let rates = all_ports()
        .filter(|port| port.is_active())
        .filter_map(|port| Some((port.name(), to_tenths(port.gbit_per_s?))));

    let usually_active = majorities(states);
    let usual_rates = majorities(rates);

    let mut findings: Vec<Finding> = Vec::new();
    for node in nodes {
        findings.extend(judge_driver(node));

        for port in ports_of(node.inventory) {
            let name = port.name();

            if port.state.is_none() {
                let reason = port.problem.as_deref().unwrap_or("no state");
                findings.push(node.unknown(&name, "A port's state is unknown", reason));
            } else if port.is_active() {
                findings.extend(judge_rate(expected, node, port, usual_rates.get(&name).copied()));
                findings.extend(judge_quality(node, port));
            } else {
                let is_usually_active = usually_active.get(&name).copied();
                findings.extend(judge_inactive(expected, node, port, is_usually_active));
            }

            findings.extend(judge_errors(node, &name));
        }
    }
    findings
}

/// Finds a node that has a fabric card on its bus, but no port.
fn judge_driver(node: &Node) -> Option<Finding> {
    let devices = node.inventory.pci.as_ref()?;
    let ports = node.inventory.ports.as_ref()?;

    let has_card = devices.iter().any(|device| device.role == DeviceRole::Fabric);
    if !has_card || !ports.is_empty() {
        return None;
    }

    let finding = node.fault(Check::PortState, ALL_PORTS, "The fabric's driver shows no port");
    Some(finding.comparing("an active port", Basis::Device, "none"))
}

fn judge_inactive(
    expected: &Expectations,
    node: &Node,
    port: &Port,
    is_usually_active: Option<bool>,
) -> Option<Finding> {
    let (severity, basis) = reason_to_be_active(expected, node, port, is_usually_active)?;
    let states: Vec<&str> =
        [&port.state, &port.physical_state].into_iter().flatten().map(String::as_str).collect();

    let finding =
        node.finding(Check::PortState, severity, &port.name(), "A fabric port is not active");
    Some(finding.comparing("Active", basis, states.join(", ")))
}

/// Many ports are never cabled, so one that is down is a finding only if it has a reason to be up.
fn reason_to_be_active(
    expected: &Expectations,
    node: &Node,
    port: &Port,
    is_usually_active: Option<bool>,
) -> Option<(Severity, Basis)> {
    let active_ports: Vec<&Port> = ports_of(node.inventory)
        .iter()
        .filter(|other| other.is_active() && !other.is_ethernet())
        .collect();

    let is_card_in_use = active_ports.iter().any(|other| other.adapter == port.adapter);
    let may_be_spare = port.is_ethernet() || is_card_in_use;
    let is_first_port = port.number == 1;

    let recorded_cards = expected.fabric_cards();
    let has_too_few = recorded_cards.is_some_and(|cards| active_ports.len() < cards as usize);
    if has_too_few && !may_be_spare && (is_first_port || is_usually_active != Some(false)) {
        return Some((Severity::Fault, Basis::Record));
    }

    if is_usually_active == Some(true) {
        return Some((Severity::Fault, Basis::LikeNodes));
    }

    // Without a record, the first port of each fabric card is taken to be cabled.
    if recorded_cards.is_some() || may_be_spare || !is_first_port {
        return None;
    }

    if active_ports.is_empty() {
        Some((Severity::Fault, Basis::Rule))
    } else if is_usually_active.is_none() {
        Some((Severity::Warning, Basis::Rule))
    } else {
        None
    }
}

/// Judges an active port's rate. `usual_rate` is in tenths of a Gb/s.
fn judge_rate(
    expected: &Expectations,
    node: &Node,
    port: &Port,
    usual_rate: Option<u32>,
) -> Option<Finding> {
    let Some(rate) = port.gbit_per_s else {
        return Some(node.unknown(&port.name(), "A port's rate is unknown", "no rate"));
    };

    let recorded = if port.is_ethernet() { None } else { expected.port_rate().map(to_tenths) };
    let ability = full_rate(port).map(to_tenths);
    let (wanted, basis) = least_allowed(recorded, usual_rate, ability)?;
    if to_tenths(rate) >= wanted {
        return None;
    }

    let observed = match port.lanes {
        Some(lanes) => format!("{rate} Gb/s on {}", words::count(lanes, "lane")),
        None => format!("{rate} Gb/s"),
    };
    let finding = node.fault(Check::PortRate, &port.name(), "A fabric port is slow");
    Some(finding.comparing(format!("{} Gb/s", from_tenths(wanted)), basis, observed))
}

/// The rate in Gb/s that a port has when all of its enabled lanes work.
fn full_rate(port: &Port) -> Option<f64> {
    Some(port.lane_gbit_per_s? * f64::from(port.enabled_lanes?))
}

fn judge_quality(node: &Node, port: &Port) -> Option<Finding> {
    let quality = port.link_quality?;
    if quality >= MIN_LINK_QUALITY {
        return None;
    }

    let finding = node.warning(Check::LinkQuality, &port.name(), "A link's quality is poor");
    Some(finding.comparing("4 or 5", Basis::Rule, quality.to_string()))
}

fn judge_errors(node: &Node, port_name: &str) -> Option<Finding> {
    let new_errors = node.new_errors.get(port_name)?;
    let excessive: Vec<String> = new_errors
        .iter()
        .filter(|(counter, count)| **count > max_new_errors(counter))
        .map(|(counter, count)| format!("{count} {counter}"))
        .collect();
    if excessive.is_empty() {
        return None;
    }

    let finding = node.warning(Check::PortErrors, port_name, "A port counts errors");
    Some(finding.comparing("few or none", Basis::Rule, excessive.join(", ")))
}

/// How far a counter may rise on a healthy port.
fn max_new_errors(counter: &str) -> u64 {
    match counter {
        // InfiniBand's specification allows this many in an hour.
        "symbol_error" => 120,
        // A reboot takes a link down once.
        "link_downed" => 1,
        _ => 10,
    }
}
