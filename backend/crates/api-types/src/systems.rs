//! Systems, and where their records differ from Slurm.

use hpc_portal_shared::{
    live::SystemStatus,
    names::SystemName,
    system::{System, Totals},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = System)]
pub struct SystemView {
    /// The short name in addresses.
    #[schema(value_type = String)]
    pub id: SystemName,
    #[serde(flatten)]
    pub record: System,
    pub totals: Totals,
    /// `null` for a system that has no Slurm.
    pub live: Option<SystemStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SystemList {
    pub items: Vec<SystemView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// Such as `cores`.
    pub what: String,
    /// A hostlist, a partition, or empty for the whole system.
    pub place: String,
    pub record: String,
    pub slurm: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Differences {
    pub items: Vec<Difference>,
}
