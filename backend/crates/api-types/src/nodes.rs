//! Nodes, partitions and reservations.

use hpc_portal_shared::{
    cluster::Availability,
    names::UserName,
    timestamp::Timestamp,
    units::{TimeLimit, WrittenLimit},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Polled<T> {
    pub items: Vec<T>,
    /// When Slurm last answered.
    pub checked_at: Option<Timestamp>,
    /// Set when `items` are not current.
    pub outage: Option<String>,
    /// Set when `items` is empty because Slurm hides them, or may.
    pub hidden: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Partition {
    pub name: String,
    /// Slurm's word, such as `UP`.
    pub state: String,
    #[schema(value_type = Option<WrittenLimit>)]
    pub max_time: Option<TimeLimit>,
    pub availability: Availability,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Reservation {
    pub name: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub hostlist: Option<String>,
    pub is_maintenance: bool,
    /// Only yourself, unless you are an admin.
    #[schema(value_type = Vec<String>)]
    pub users: Vec<UserName>,
}
