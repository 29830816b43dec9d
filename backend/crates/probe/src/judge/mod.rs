//! Judges nodes against their system's record, or else against like nodes and what their devices
//! can do.

mod cards;
mod clearing;
mod expectations;
mod gpus;
mod links;
mod mounts;
mod ports;
mod settings;
mod standard;
#[cfg(test)]
mod tests;
mod workload;

use std::collections::BTreeMap;

pub use clearing::can_clear;
pub use expectations::Expectations;
use hpc_portal_formats::hardware::{Gpu, Inventory, Port};
use hpc_portal_shared::health::{Basis, Check, Finding, Severity};
pub use mounts::mount_of;
pub use settings::settings;

/// Counts of errors, by the port's name and then by the counter's.
pub type ErrorCounts = BTreeMap<String, BTreeMap<String, u64>>;

pub struct Node<'a> {
    pub name: &'a str,
    pub inventory: &'a Inventory,
    /// How far each counter has risen lately. Counters only grow, so only a rise tells of a fault.
    pub new_errors: &'a ErrorCounts,
}

/// What the error counters of each port stand at.
pub fn error_counts(inventory: &Inventory) -> ErrorCounts {
    ports_of(inventory).iter().map(|port| (port.name(), port.errors.clone())).collect()
}

/// The findings of nodes that should all be alike, worst first.
pub fn group(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    let mut findings = links::judge(expected, nodes);
    findings.extend(ports::judge(expected, nodes));
    findings.extend(gpus::judge(expected, nodes));
    findings.extend(settings::judge(expected, nodes));
    findings.extend(mounts::judge(expected, nodes));
    findings.extend(workload::judge(expected, nodes));

    for node in nodes {
        for (section, reason) in &node.inventory.unreadable {
            let title = format!("The {} could not be read", section.label());
            findings.push(node.unknown(section.label(), title, reason));
        }
    }

    findings.sort_by(|left, right| (left.severity, &left.node).cmp(&(right.severity, &right.node)));
    findings
}

impl Node<'_> {
    fn finding(
        &self,
        check: Check,
        severity: Severity,
        subject: &str,
        title: impl Into<String>,
    ) -> Finding {
        Finding::new(self.name, check, severity, subject, title.into())
    }

    fn fault(&self, check: Check, subject: &str, title: impl Into<String>) -> Finding {
        self.finding(check, Severity::Fault, subject, title)
    }

    fn warning(&self, check: Check, subject: &str, title: impl Into<String>) -> Finding {
        self.finding(check, Severity::Warning, subject, title)
    }

    /// A finding that says that something could not be read, and why.
    fn unknown(&self, subject: &str, title: impl Into<String>, reason: &str) -> Finding {
        let finding = self.finding(Check::Unreadable, Severity::Unknown, subject, title);
        finding.comparing("readable", Basis::Rule, reason)
    }
}

/// The ports that were read. The list is empty too if none was looked for.
fn ports_of(inventory: &Inventory) -> &[Port] {
    inventory.ports.as_deref().unwrap_or_default()
}

/// The GPUs that were read. The list is empty too if none was looked for.
fn gpus_of(inventory: &Inventory) -> &[Gpu] {
    inventory.gpus.as_deref().unwrap_or_default()
}
