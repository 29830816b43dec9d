//! The nodes' reports, and the status and uptime of each system.

use std::collections::BTreeMap;

use hpc_portal_formats::hardware::Inventory;
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NodeReport {
    pub source: ReportSource,
    pub reported_at: Timestamp,
    pub inventory: Inventory,
    /// By port and counter, in the hour before the report.
    #[schema(value_type = Object)]
    pub new_errors: BTreeMap<String, BTreeMap<String, u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReportSource {
    Probe,
    Pasted,
    /// The row stays for a while, so that every replica learns of it.
    Forgotten,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Acknowledgement {
    #[serde(default)]
    pub note: String,
    /// A time that has passed takes it back.
    pub until: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CentreStatus {
    pub items: Vec<SystemUptime>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SystemUptime {
    #[schema(value_type = String)]
    pub system: SystemName,
    pub name: String,
    pub state: ServiceState,
    pub parts: Vec<SystemPart>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SystemPart {
    /// `scheduler`, `nodes`, or a storage tier's mount point.
    pub id: String,
    pub state: ServiceState,
    pub detail: String,
    /// The share of the measured time that it was not down.
    pub uptime_percent: Option<f64>,
    pub days: Vec<UptimeDay>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UptimeDay {
    pub date: String,
    /// The worst that was seen.
    pub state: ServiceState,
    pub uptime_percent: Option<f64>,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(as = Service)]
#[serde(rename_all = "lowercase")]
pub enum ServiceState {
    Down,
    Degraded,
    Unknown,
    Up,
}

impl ServiceState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Down => "Down",
            Self::Degraded => "Degraded",
            Self::Unknown => "Unknown",
            Self::Up => "Up",
        }
    }

    /// The CSS class that gives this state its colour.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Down => "bad",
            Self::Degraded => "caution",
            Self::Unknown => "unknown",
            Self::Up => "good",
        }
    }
}
