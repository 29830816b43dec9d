//! When two findings are the same one, and when they are the same fault.

use hpc_portal_base::secret;
use hpc_portal_shared::health::{Check, Event, Finding};

use crate::database::to_json;

/// What makes two findings the same one. It is hashed because a report may hold any text.
pub(super) fn topic(finding: &Finding) -> String {
    secret::hash(to_json(&(&finding.node, finding.check, &finding.subject)))
}

/// What it means when a finding's observed value changes, or when it comes back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FindingKind {
    /// A state, such as a link's width. Another value is another fault.
    State,
    /// A reading, such as a temperature. It drifts, and comes and goes, while the fault is the same.
    Reading,
    /// An incident, such as memory errors. It grows while it lasts, and is another fault when it
    /// comes back.
    Incident,
}

impl From<Check> for FindingKind {
    fn from(check: Check) -> Self {
        match check {
            Check::GpuTemperature
            | Check::Load
            | Check::PortErrors
            | Check::Silent
            | Check::Unreadable => Self::Reading,
            Check::GpuMemory | Check::StrayProcess => Self::Incident,
            Check::PcieWidth
            | Check::PcieSpeed
            | Check::CardCount
            | Check::PortState
            | Check::PortRate
            | Check::LinkQuality
            | Check::GpuCount
            | Check::Setting
            | Check::CoreCount
            | Check::Mount => Self::State,
        }
    }
}

/// Whether a newer finding of the same topic tells of another fault than the older one.
pub(super) fn is_another_fault(older: &Finding, newer: &Finding) -> bool {
    match FindingKind::from(older.check) {
        FindingKind::State => newer.observed != older.observed,
        FindingKind::Incident => newer.severity != older.severity,
        FindingKind::Reading => false,
    }
}

/// What an acknowledgement of this event covers: all findings that have the same scope.
pub(super) fn scope(event: &Event) -> String {
    let topic = topic(&event.finding);

    match FindingKind::from(event.finding.check) {
        FindingKind::State => secret::hash(to_json(&(topic, &event.finding.observed))),
        FindingKind::Reading => topic,
        FindingKind::Incident => event.id.clone(),
    }
}
