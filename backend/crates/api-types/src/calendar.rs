//! Maintenance, courses and other events.

use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub title: String,
    pub kind: EventKind,
    pub start: Timestamp,
    pub end: Timestamp,
    /// Their short names. Maintenance that names none concerns the whole centre.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub systems: Vec<SystemName>,
    /// The nodes that it takes, if not all.
    pub hostlist: Option<String>,
    /// While Slurm has a reservation of this name, its times and nodes count instead.
    pub reservation: Option<String>,
    pub location: Option<String>,
    /// Markdown.
    #[serde(default)]
    pub body: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    #[default]
    Maintenance,
    Course,
    Other,
}

/// The name and the label of each `EventKind`, in its order.
pub const KINDS: &[(&str, &str)] =
    &[("maintenance", "Maintenance"), ("course", "Course"), ("other", "Event")];

impl EventKind {
    pub fn label(self) -> &'static str {
        let (_, label) = KINDS[self as usize];
        label
    }
}

impl Event {
    /// Whether the event names this system, or names none.
    pub fn concerns(&self, system: &SystemName) -> bool {
        self.systems.is_empty() || self.systems.contains(system)
    }

    pub fn is_maintenance(&self) -> bool {
        self.kind == EventKind::Maintenance
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = CalendarEntry)]
pub struct Entry {
    pub id: String,
    #[serde(flatten)]
    pub event: Event,
    /// Why its times may no longer hold.
    pub note: Option<String>,
}
