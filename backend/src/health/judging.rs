//! From a system's reports to what changes in its findings.

use std::collections::{BTreeMap, HashMap};

use hpc_portal_api_types::health::{NodeReport, ReportSource};
use hpc_portal_base::config::Config;
use hpc_portal_probe::judge::{self, Expectations};
use hpc_portal_shared::{
    health::{Basis, Check, Event, Finding, Severity},
    hostlist,
    system::{Role, System},
};

use super::{
    changes::Changes,
    reports::{Reports, is_current},
    topics::is_another_fault,
};

/// How many findings of one severity a node can have. A report can hold thousands of devices.
const MAX_ALIKE_FINDINGS: usize = 50;

/// With so many open on a system, a node gets only one finding of each severity.
const MANY_OPEN_FINDINGS: usize = 20_000;

/// The index of the group of each node that the record names.
pub(super) fn named_nodes(record: &System) -> HashMap<String, usize> {
    let mut groups_by_node = HashMap::new();

    for (index, group) in record.node_groups.iter().enumerate() {
        if let Some(hosts) = &group.hostlist
            && let Ok(names) = hostlist::expand(hosts, hostlist::MAX_NAMES)
        {
            groups_by_node.extend(names.into_iter().map(|name| (name, index)));
        }
    }
    groups_by_node
}

/// Holds the reports against the findings that are open. `has_listened` is false just after a
/// start, when probes had no portal to report to.
pub(super) fn changes(
    record: &System,
    reports: &Reports,
    open: &[Event],
    config: &Config,
    has_listened: bool,
) -> Changes {
    let mut current = hardware_findings(record, reports, config);
    if has_listened {
        current.extend(silence_findings(reports, config));
    }

    let key = |finding: &Finding| (finding.node.clone(), finding.check, finding.subject.clone());
    let mut unmatched: BTreeMap<(String, Check, String), &Finding> =
        current.iter().map(|finding| (key(finding), finding)).collect();

    let mut changes = Changes::default();
    for event in open {
        let older = &event.finding;
        let Some(newer) = unmatched.remove(&key(older)) else {
            if can_clear(older, reports, config) {
                changes.cleared.push(event.clone());
            }
            continue;
        };

        if is_another_fault(older, newer) {
            changes.replaced.push(event.id.clone());
            changes.opened.push(newer.clone());
        } else if newer != older {
            changes.altered.push((event.id.clone(), newer.clone()));
        }
    }

    changes.opened.extend(within_bounds(open, unmatched.into_values()));
    changes
}

/// What the nodes that should be alike have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PeerGroup<'a> {
    /// The index of their group in the record.
    index: Option<usize>,
    /// Nodes that the record does not know are alike if their processors are.
    cpu_model: Option<&'a str>,
}

/// Judges each current report, against the record and against the node's peers.
fn hardware_findings(record: &System, reports: &Reports, config: &Config) -> Vec<Finding> {
    let groups_by_node = named_nodes(record);
    let default_group = only_unnamed_group(record);

    let mut peers: BTreeMap<PeerGroup, Vec<judge::Node>> = BTreeMap::new();
    for (name, report) in reports.iter().filter(|(_, report)| is_current(report, config)) {
        let NodeReport { inventory, new_errors, .. } = report.as_ref();

        let index = groups_by_node.get(name).copied().or(default_group);
        let cpu_model = match index {
            Some(_) => None,
            None => inventory.cpu.as_ref().and_then(|cpu| cpu.model.as_deref()),
        };

        let node = judge::Node { name, inventory, new_errors };
        peers.entry(PeerGroup { index, cpu_model }).or_default().push(node);
    }

    let mut findings = Vec::new();
    for (group, nodes) in &peers {
        let recorded_group = group.index.map(|index| &record.node_groups[index]);
        findings.extend(judge::group(&Expectations::of(record, recorded_group), nodes));
    }
    findings
}

/// The index of the group of compute nodes that has no hostlist, if there is exactly one.
fn only_unnamed_group(record: &System) -> Option<usize> {
    let groups = record.node_groups.iter().enumerate();
    let mut unnamed =
        groups.filter(|(_, group)| group.role == Role::Compute && group.hostlist.is_none());

    let (index, _) = unnamed.next()?;
    if unnamed.next().is_none() { Some(index) } else { None }
}

/// A finding for each node whose probe has stopped reporting.
fn silence_findings(reports: &Reports, config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();

    for (node, report) in reports {
        if report.source != ReportSource::Probe || is_current(report, config) {
            continue;
        }

        let title = "The node has stopped reporting".to_owned();
        let expected = format!("a report within {} min", config.health.silent_minutes);
        let observed = format!("none since {}", report.reported_at);

        let finding = Finding::new(node, Check::Silent, Severity::Unknown, "Probe", title);
        findings.push(finding.comparing(expected, Basis::Rule, observed));
    }
    findings
}

/// Whether a finding that is not found again is over. That takes a current report which would
/// show it, or a node that has been forgotten.
fn can_clear(finding: &Finding, reports: &Reports, config: &Config) -> bool {
    let Some(report) = reports.get(&finding.node) else { return true };

    let is_from_probe = report.source == ReportSource::Probe;
    is_current(report, config) && judge::can_clear(finding, &report.inventory, is_from_probe)
}

/// The new findings that there is room for. What is left out never changes a node's state, and
/// opens once there is room.
fn within_bounds<'a>(open: &'a [Event], new: impl Iterator<Item = &'a Finding>) -> Vec<Finding> {
    // An acknowledged finding must not keep out one that nobody has seen.
    let mut counts: HashMap<(&str, u8), usize> = HashMap::new();
    for event in open {
        *counts.entry((&event.finding.node, event.state() as u8)).or_default() += 1;
    }

    let mut admitted = Vec::new();
    for finding in new {
        let is_crowded = open.len() + admitted.len() >= MANY_OPEN_FINDINGS;
        let max_count = if is_crowded { 1 } else { MAX_ALIKE_FINDINGS };

        let count = counts.entry((&finding.node, finding.severity as u8)).or_default();
        if *count < max_count {
            *count += 1;
            admitted.push(finding.clone());
        }
    }
    admitted
}
