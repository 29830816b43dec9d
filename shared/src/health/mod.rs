//! What is wrong with a system's nodes.

mod remedy;

use serde::{Deserialize, Serialize};

use crate::timestamp::Timestamp;

/// One thing that is not as it should be. The portal stores these, so fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    pub node: String,
    pub check: Check,
    /// The device, setting or mount.
    pub subject: String,
    pub severity: Severity,
    pub title: String,
    pub expected: String,
    pub basis: Basis,
    pub observed: String,
    /// What to try, in order.
    pub remedy: Vec<String>,
    /// The names of processes and users. `null` for anyone but staff.
    pub staff_detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = HealthCheck))]
#[serde(rename_all = "snake_case")]
pub enum Check {
    PcieWidth,
    PcieSpeed,
    CardCount,
    PortState,
    PortRate,
    PortErrors,
    LinkQuality,
    GpuCount,
    GpuTemperature,
    GpuMemory,
    Setting,
    CoreCount,
    Mount,
    Load,
    StrayProcess,
    Unreadable,
    Silent,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = HealthState))]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Fault,
    Warning,
    Unknown,
    /// For a node whose findings are all acknowledged.
    Acknowledged,
    /// For a node without findings.
    Healthy,
}

/// Where the expected value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Record,
    LikeNodes,
    Device,
    Rule,
}

/// A finding, from when it was first seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = HealthEvent))]
pub struct Event {
    pub id: String,
    #[serde(flatten)]
    pub finding: Finding,
    pub opened_at: Timestamp,
    pub cleared_at: Option<Timestamp>,
    pub acknowledged_until: Option<Timestamp>,
    /// Who acknowledged it, and why. `null` for anyone but staff.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NodeHealth {
    pub name: String,
    pub state: Severity,
    pub load: Option<f64>,
    /// Of its hottest GPU.
    pub gpu_celsius: Option<f64>,
}

/// A system's health at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = SystemHealth))]
pub struct Board {
    pub system: String,
    /// The newest report, to the minute.
    pub reported_at: Option<Timestamp>,
    pub nodes: Vec<NodeHealth>,
    /// Worst first, and of those the rarest.
    pub findings: Vec<Event>,
}

impl Finding {
    pub fn new(node: &str, check: Check, severity: Severity, subject: &str, title: String) -> Self {
        let steps = remedy::steps(check, subject);

        Self {
            node: node.to_owned(),
            check,
            subject: subject.to_owned(),
            severity,
            title,
            expected: String::new(),
            basis: Basis::Rule,
            observed: String::new(),
            remedy: steps.iter().map(|step| (*step).to_owned()).collect(),
            staff_detail: None,
        }
    }

    pub fn comparing(
        self,
        expected: impl Into<String>,
        basis: Basis,
        observed: impl Into<String>,
    ) -> Self {
        Self { expected: expected.into(), basis, observed: observed.into(), ..self }
    }

    pub fn summary(&self) -> String {
        format!(
            "{}: {} ({}). Expected {}, observed {}.",
            self.node, self.title, self.subject, self.expected, self.observed
        )
    }
}

impl Event {
    pub fn for_reader(mut self, is_staff: bool) -> Self {
        if !is_staff {
            self.note = None;
            self.finding.staff_detail = None;
        }
        self
    }

    pub fn state(&self) -> Severity {
        if self.acknowledged_until.is_some() {
            Severity::Acknowledged
        } else {
            self.finding.severity
        }
    }
}

impl Severity {
    pub const ALL: [Self; 5] =
        [Self::Fault, Self::Warning, Self::Unknown, Self::Acknowledged, Self::Healthy];

    pub fn label(self) -> &'static str {
        match self {
            Self::Fault => "Fault",
            Self::Warning => "Warning",
            Self::Unknown => "Unknown",
            Self::Acknowledged => "Acknowledged",
            Self::Healthy => "Healthy",
        }
    }

    /// The CSS class of this severity's badge.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Fault => "bad",
            Self::Warning => "caution",
            Self::Unknown => "unknown",
            Self::Acknowledged => "stopped",
            Self::Healthy => "good",
        }
    }
}

impl Basis {
    pub fn label(self) -> &'static str {
        match self {
            Self::Record => "by the record",
            Self::LikeNodes => "as on similar nodes",
            Self::Device => "by the device",
            Self::Rule => "",
        }
    }
}
