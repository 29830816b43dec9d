//! Judges a node's load, and the processes that are busy outside any job.

use hpc_portal_shared::health::{Basis, Check, Finding};

use super::{Expectations, Node};

pub(super) fn judge(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();

    for node in nodes {
        findings.extend(judge_load(node));

        if !expected.may_be_busy {
            findings.extend(judge_processes(node));
        }
    }
    findings
}

fn judge_load(node: &Node) -> Option<Finding> {
    let load = node.inventory.load?;
    let cpus = node.inventory.cpu.as_ref()?.cpus?;
    let max_load = 2.0 * f64::from(cpus);

    if load > max_load {
        let wanted = format!("at most {max_load}, twice its CPUs");
        let finding = node.warning(Check::Load, "Load", "The node is overloaded");
        return Some(finding.comparing(wanted, Basis::Rule, load.to_string()));
    }
    None
}

fn judge_processes(node: &Node) -> Option<Finding> {
    let processes = node.inventory.processes.as_ref()?;
    if processes.is_empty() {
        return None;
    }

    let percent: f64 = processes.iter().map(|process| process.cpu_percent).sum();
    let rounded_percent = (percent / 10.0).round() * 10.0;
    let finding = node
        .warning(Check::StrayProcess, "Processes", "A process is busy outside any job")
        .comparing("none", Basis::Rule, format!("{rounded_percent:.0}% of a core"));

    let descriptions: Vec<String> = processes
        .iter()
        .map(|process| format!("{} (pid {}) of {}", process.name, process.pid, process.user))
        .collect();
    Some(Finding { staff_detail: Some(descriptions.join(", ")), ..finding })
}
