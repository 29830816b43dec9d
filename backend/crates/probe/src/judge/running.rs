//! Mounts, load and processes.

use std::path::Path;

use hpc_portal_formats::hardware::Mount;
use hpc_portal_shared::health::{Basis, Check, Finding, Severity};

use super::{Expectations, Node, usual};

/// The file system that holds a tier, or else one that is mounted inside it.
pub fn mount_of<'a>(mounts: &'a [Mount], tier: &str) -> Option<&'a Mount> {
    let holding = mounts
        .iter()
        .filter(|it| it.path != "/" && Path::new(tier).starts_with(&it.path))
        .max_by_key(|it| it.path.len());
    holding.or_else(|| {
        mounts
            .iter()
            .filter(|it| Path::new(&it.path).starts_with(tier))
            .max_by_key(|it| it.problem.is_some())
    })
}

pub(super) fn judge(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for tier in &expected.mounts {
        let states = || {
            nodes
                .iter()
                .filter_map(|node| Some((node, mount_of(node.inventory.mounts.as_ref()?, tier))))
        };
        // Some tiers are read-only on compute nodes by design.
        let is_usually_writable =
            usual(states().filter_map(|(_, mount)| Some(((), mount?.read_only)))).get(&())
                == Some(&false);
        for (node, mount) in states() {
            let (title, wanted, basis, observed) = match mount {
                None => ("is not mounted", "mounted", Basis::Record, "absent"),
                Some(Mount { problem: Some(why), .. }) => {
                    ("does not answer", "an answer", Basis::Rule, why.as_str())
                }
                Some(mount) if mount.read_only && is_usually_writable => {
                    ("is read-only", "writable", Basis::LikeNodes, "read-only")
                }
                Some(_) => continue,
            };
            findings.push(
                node.finding(Check::Mount, Severity::Fault, tier, format!("{tier} {title}"))
                    .comparing(wanted, basis, observed),
            );
        }
    }
    for node in nodes {
        let cpus = node.inventory.cpu.as_ref().and_then(|cpu| cpu.cpus);
        if let Some((limit, load)) = cpus
            .map(|cpus| 2.0 * f64::from(cpus))
            .zip(node.inventory.load)
            .filter(|(limit, load)| load > limit)
        {
            let finding =
                node.finding(Check::Load, Severity::Warning, "Load", "The node is overloaded");
            findings.push(finding.comparing(
                format!("at most {limit}, twice its CPUs"),
                Basis::Rule,
                load.to_string(),
            ));
        }
        if let Some(busy) =
            node.inventory.processes.as_ref().filter(|it| !it.is_empty() && !expected.may_be_busy)
        {
            let named: Vec<String> = busy
                .iter()
                .map(|it| format!("{} (pid {}) of {}", it.name, it.pid, it.user))
                .collect();
            let percent: f64 = busy.iter().map(|it| it.cpu_percent).sum();
            let finding = node.finding(
                Check::StrayProcess,
                Severity::Warning,
                "Processes",
                "A process is busy outside any job",
            );
            findings.push(Finding {
                staff_detail: Some(named.join(", ")),
                ..finding.comparing(
                    "none",
                    Basis::Rule,
                    format!("{:.0}% of a core", (percent / 10.0).round() * 10.0),
                )
            });
        }
    }
    findings
}
