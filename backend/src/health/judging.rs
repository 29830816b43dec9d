//! From a system's reports to what changes in its findings.

use std::collections::{BTreeMap, HashMap};

use hpc_portal_base::config::Config;
use hpc_portal_probe::{judge, judge::Expectations};
use hpc_portal_shared::{
    health::{Basis, Check, Event, Finding, Severity},
    hostlist,
    system::{Role, System},
};

use super::{
    findings::{Changes, Nature},
    monitor::Reports,
    reports::Source,
};

/// Of one severity, on one node. A report can hold thousands of devices.
const MAX_ALIKE: usize = 50;
/// With so many open on a system, a node gets only one finding of each severity.
const CROWDED: usize = 20_000;

/// The index of the group of each node that the record names.
pub(super) fn named_nodes(system: &System) -> HashMap<String, usize> {
    let names = |list: &String| hostlist::expand(list, hostlist::MAX_NAMES).unwrap_or_default();
    let groups = system.node_groups.iter().enumerate();
    groups
        .flat_map(|(index, group)| {
            group.hostlist.iter().flat_map(names).map(move |name| (name, index))
        })
        .collect()
}

fn current_findings(system: &System, reports: &Reports, config: &Config) -> Vec<Finding> {
    let named = named_nodes(system);
    let mut nameless = system
        .node_groups
        .iter()
        .enumerate()
        .filter(|(_, it)| it.role == Role::Compute && it.hostlist.is_none());
    let only_nameless =
        nameless.next().filter(|_| nameless.next().is_none()).map(|(index, _)| index);
    let mut groups: BTreeMap<(Option<usize>, Option<&str>), Vec<judge::Node>> = BTreeMap::new();
    for (name, report) in reports.iter().filter(|(_, report)| report.is_current(config)) {
        let group = named.get(name).copied().or(only_nameless);
        let inventory = &report.inventory;
        // Nodes that the record does not know are alike if their processors are.
        let model =
            inventory.cpu.as_ref().and_then(|cpu| cpu.model.as_deref()).filter(|_| group.is_none());
        groups.entry((group, model)).or_default().push(judge::Node {
            name,
            inventory,
            new_errors: &report.new_errors,
        });
    }
    let expectations = |group: Option<usize>| {
        Expectations::of(system, group.map(|index| &system.node_groups[index]))
    };
    groups
        .iter()
        .flat_map(|((group, _), nodes)| judge::group(&expectations(*group), nodes))
        .collect()
}

/// `has_listened` is false just after a start, when probes had no portal to report to.
pub(super) fn changes(
    system: &System,
    reports: &Reports,
    open: &[Event],
    config: &Config,
    has_listened: bool,
) -> Changes {
    let mut current = current_findings(system, reports, config);
    let silent = reports
        .iter()
        .filter(|(_, it)| has_listened && it.source == Source::Probe && !it.is_current(config));
    current.extend(silent.map(|(node, report)| {
        let finding = Finding::new(
            node,
            Check::Silent,
            Severity::Unknown,
            "Probe",
            "The node has stopped reporting".to_owned(),
        );
        let expected = format!("a report within {} min", config.health.silent_minutes);
        finding.comparing(expected, Basis::Rule, format!("none since {}", report.reported_at))
    }));

    let key = |it: &Finding| (it.node.clone(), it.check, it.subject.clone());
    let mut new: BTreeMap<(String, Check, String), &Finding> =
        current.iter().map(|it| (key(it), it)).collect();
    let mut changes = Changes::default();
    for event @ Event { finding: old, .. } in open {
        match (new.remove(&key(old)), reports.get(&old.node)) {
            (Some(now), _) if now == old => {}
            (Some(now), _) if is_another_fault(old, now) => {
                changes.replaced.push(event.id.clone());
                changes.opened.push(now.clone());
            }
            (Some(now), _) => changes.altered.push((event.id.clone(), now.clone())),
            (None, Some(report))
                if !report.is_current(config)
                    || !judge::can_clear(
                        old,
                        &report.inventory,
                        report.source == Source::Probe,
                    ) => {}
            (None, _) => changes.cleared.push(event.clone()),
        }
    }
    changes.opened.extend(within_bounds(open, new.into_values()));
    changes
}

fn is_another_fault(old: &Finding, now: &Finding) -> bool {
    match Nature::of(old.check) {
        Nature::State => now.observed != old.observed,
        Nature::Incident => now.severity != old.severity,
        Nature::Reading => false,
    }
}

/// What is left out never changes a node's state, and opens once there is room.
fn within_bounds<'a>(open: &'a [Event], new: impl Iterator<Item = &'a Finding>) -> Vec<Finding> {
    let mut counts: HashMap<(&str, u8), usize> = HashMap::new();
    // An acknowledged finding must not keep out one that nobody has seen.
    for event in open {
        *counts.entry((&event.finding.node, event.state() as u8)).or_default() += 1;
    }

    let mut admitted = Vec::new();
    for finding in new {
        let most = if open.len() + admitted.len() < CROWDED { MAX_ALIKE } else { 1 };
        let count = counts.entry((&finding.node, finding.severity as u8)).or_default();
        if *count < most {
            *count += 1;
            admitted.push(finding.clone());
        }
    }
    admitted
}
