//! What Slurm says of a cluster's nodes, partitions and accounts.

mod availability;
mod node_view;
mod policy;

pub use availability::{Availability, Share};
pub use node_view::{Condition, GpuShare, NodeView};
pub use policy::{Account, Association, Gate, Limit, Partition, Qos, Resource, Scope};

use crate::{gres::Gpus, timestamp::Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: String,
    /// The base state and its flags, in capitals: `MIXED`, `DRAIN`.
    pub state: Vec<String>,
    pub reason: Option<String>,
    pub partitions: Vec<String>,
    pub sockets: u64,
    pub cores_per_socket: u64,
    /// What Slurm schedules, which may be threads.
    pub cores: u64,
    pub used_cores: u64,
    pub memory_mib: u64,
    pub used_memory_mib: u64,
    pub gpus: Vec<Gpus>,
    pub used_gpus: Vec<Gpus>,
}

impl Node {
    /// Whether Slurm would start an ordinary job here, given room.
    pub fn takes_jobs(&self) -> bool {
        const WORKING: [&str; 3] = ["IDLE", "MIXED", "ALLOCATED"];
        const BARRED: [&str; 9] = [
            "DRAIN",
            "FAIL",
            "NOT_RESPONDING",
            "MAINTENANCE",
            "MAINT",
            "RESERVED",
            "INVALID_REG",
            "REBOOT_REQUESTED",
            "REBOOT_ISSUED",
        ];
        let has = |words: &[&str]| self.state.iter().any(|word| words.contains(&word.as_str()));
        has(&WORKING) && !has(&BARRED)
    }

    /// Of each type, what a job could have now. A GPU needs a free core to drive it.
    pub fn free_gpus(&self) -> Vec<Gpus> {
        let is_open = self.takes_jobs() && self.used_cores < self.cores;
        let free = |Gpus { kind, count }: &Gpus| {
            let used =
                self.used_gpus.iter().filter(|used| used.kind == *kind || used.kind.is_none());
            let count = count.saturating_sub(used.map(|used| used.count).sum());
            Gpus { kind: kind.clone(), count: if is_open { count } else { 0 } }
        };
        let mut by_type: Vec<Gpus> = Vec::new();
        crate::gres::add(&mut by_type, self.gpus.clone());
        by_type.iter().map(free).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    pub name: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub hostlist: Option<String>,
    pub is_maintenance: bool,
    pub users: Vec<String>,
    pub accounts: Vec<String>,
}
