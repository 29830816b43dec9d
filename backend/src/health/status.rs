//! Whether each system's scheduler, nodes and storage are up now.

use std::collections::HashMap;

use hpc_portal_api_types::health::{ReportSource, ServiceState};
use hpc_portal_base::config::Config;
use hpc_portal_cluster::Cluster;
use hpc_portal_probe::judge;
use hpc_portal_shared::{cluster::Partition, health::Severity, names::SystemName, words};

use super::monitor::{Monitor, SystemHealth};
use crate::{app::App, content::Published};

/// Fewer nodes than this tell only of themselves, unless the system has no more.
const MIN_REPORTING_NODES: u64 = 3;

/// The present state of a system's scheduler, of its nodes, or of one of its storage tiers.
pub(super) struct PartStatus {
    pub id: String,
    pub state: ServiceState,
    pub detail: String,
    /// Whether the state counts towards the part's uptime. A paste tells of one moment, so it does
    /// not.
    pub is_measured: bool,
    /// Whether the state counts towards the system's.
    speaks_for_system: bool,
}

impl PartStatus {
    fn new(id: &str, state: ServiceState, detail: String) -> Self {
        let is_known = state != ServiceState::Unknown;

        Self {
            id: id.to_owned(),
            state,
            detail,
            is_measured: is_known,
            speaks_for_system: is_known,
        }
    }
}

/// The parts of a system. One that has neither Slurm nor reports has none.
pub(super) fn parts(app: &App, site: &Published, system: &SystemName) -> Vec<PartStatus> {
    let record = site.systems.get(system.as_str());
    let node_groups = record.into_iter().flat_map(|record| &record.node_groups);
    let recorded_nodes: u64 = node_groups.filter_map(|group| group.nodes()).sum();
    let health = app.features.get::<Monitor>().system(system);

    let mut parts = if let Some(cluster) = app.clusters.get(system) {
        scheduler_and_nodes(cluster)
    } else if !health.reports.is_empty() {
        vec![nodes_by_reports(&app.config, &health, recorded_nodes)]
    } else {
        return Vec::new();
    };

    for tier in record.into_iter().flat_map(|record| &record.storage) {
        parts.push(storage_tier(&app.config, &health, &tier.mount, recorded_nodes));
    }
    parts
}

/// The state of a whole system. A tier that no one watches does not make it unknown, but one that
/// answers does not make it up.
pub(super) fn overall_state(parts: &[PartStatus]) -> ServiceState {
    let deciding_parts = parts.iter().filter(|part| part.speaks_for_system);
    let states = parts.first().into_iter().chain(deciding_parts).map(|part| part.state);

    states.min().unwrap_or(ServiceState::Unknown)
}

fn scheduler_and_nodes(cluster: &Cluster) -> Vec<PartStatus> {
    let snapshot = cluster.snapshot();
    let status = snapshot.status(&cluster.system, &cluster.system);

    let scheduler = match status.outage {
        Some(outage) => PartStatus::new("scheduler", ServiceState::Down, outage),
        None if are_all_closed(&snapshot.partitions) => {
            let detail = "Slurm answers, but none of its partitions is up.".to_owned();
            PartStatus::new("scheduler", ServiceState::Down, detail)
        }
        None => PartStatus::new("scheduler", ServiceState::Up, "Slurm answers.".to_owned()),
    };

    let nodes = status.load.map(|load| load.availability.nodes).unwrap_or_default();
    let working = nodes.total - nodes.unavailable;
    let detail = if nodes.total == 0 {
        snapshot.hidden.notice().unwrap_or_else(|| "Unknown until Slurm answers.".to_owned())
    } else {
        format!("{} of {} in service.", words::grouped(working), words::count(nodes.total, "node"))
    };

    vec![scheduler, PartStatus::new("nodes", state_by_share(working, nodes.total), detail)]
}

/// Whether no new job can start. A Slurm that hides its partitions does not tell.
fn are_all_closed(partitions: &[Partition]) -> bool {
    !partitions.is_empty() && partitions.iter().all(|partition| partition.state != "UP")
}

/// The nodes of a system without Slurm. `recorded_nodes` is how many its record has, or 0.
fn nodes_by_reports(config: &Config, health: &SystemHealth, recorded_nodes: u64) -> PartStatus {
    let NodeCounts { checked, probed, faulty } = count_nodes(config, health);

    let all_nodes = recorded_nodes.max(health.reports.len() as u64);
    let are_enough =
        |count: u64| count * 2 >= all_nodes && count >= min_reporting_nodes(recorded_nodes);
    // People paste for the nodes that they suspect, which may be any share of a system of unknown size.
    let sample_size = if recorded_nodes > 0 { checked } else { probed };

    let detail = format!("{} checked, {faulty} with a fault.", words::count(checked, "node"));
    if !are_enough(sample_size) {
        let detail = format!("{detail} That is too few to tell.");
        return PartStatus::new("nodes", ServiceState::Unknown, detail);
    }

    let state = state_by_share(checked - faulty, checked);
    PartStatus { is_measured: are_enough(probed), ..PartStatus::new("nodes", state, detail) }
}

#[derive(Default)]
struct NodeCounts {
    /// How many nodes have a current report and a known state.
    checked: u64,
    /// How many of the checked nodes a probe reports for.
    probed: u64,
    /// How many of the checked nodes have a fault.
    faulty: u64,
}

fn count_nodes(config: &Config, health: &SystemHealth) -> NodeCounts {
    // An acknowledged fault is still a fault.
    let mut worst_by_node: HashMap<&str, Severity> = HashMap::new();
    for event in &health.open_findings {
        let worst = worst_by_node.entry(&event.finding.node).or_insert(Severity::Healthy);
        *worst = event.finding.severity.min(*worst);
    }

    let mut counts = NodeCounts::default();
    for (node, report) in health.current_reports(config) {
        let severity = worst_by_node.get(node).copied().unwrap_or(Severity::Healthy);
        if severity == Severity::Unknown {
            continue;
        }

        counts.checked += 1;
        counts.probed += u64::from(report.source == ReportSource::Probe);
        counts.faulty += u64::from(severity == Severity::Fault);
    }
    counts
}

/// A storage tier, by the nodes that report their mounts.
fn storage_tier(
    config: &Config,
    health: &SystemHealth,
    mount_point: &str,
    recorded_nodes: u64,
) -> PartStatus {
    let mut reporting: u64 = 0;
    let mut working: u64 = 0;
    for (_, report) in health.current_reports(config) {
        let Some(mounts) = &report.inventory.mounts else { continue };
        let mount = judge::mount_of(mounts, mount_point);

        reporting += 1;
        working += u64::from(mount.is_some_and(|mount| mount.problem.is_none()));
    }

    let detail = if reporting == 0 {
        "No node reports on it.".to_owned()
    } else {
        format!("Answers on {} of {}.", words::grouped(working), words::count(reporting, "node"))
    };

    PartStatus {
        speaks_for_system: reporting >= min_reporting_nodes(recorded_nodes),
        ..PartStatus::new(mount_point, state_by_share(working, reporting), detail)
    }
}

fn min_reporting_nodes(recorded_nodes: u64) -> u64 {
    if recorded_nodes == 0 { MIN_REPORTING_NODES } else { recorded_nodes.min(MIN_REPORTING_NODES) }
}

/// A part is up while nine nodes in ten work: a few broken ones are normal on a large system.
fn state_by_share(working: u64, total: u64) -> ServiceState {
    if total == 0 {
        ServiceState::Unknown
    } else if working == 0 {
        ServiceState::Down
    } else if working * 10 < total * 9 {
        ServiceState::Degraded
    } else {
        ServiceState::Up
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_degraded_below_nine_nodes_in_ten() {
        let shares = [(0, 0), (0, 100), (89, 100), (90, 100)];

        let states = shares.map(|(working, total)| state_by_share(working, total).label());

        assert_eq!(states, ["Unknown", "Down", "Degraded", "Up"]);
    }
}
