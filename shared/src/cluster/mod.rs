//! What Slurm says of a cluster's nodes, partitions and accounts.

mod availability;
mod node_view;
mod policy;
mod precedence;
mod relative;

pub use availability::{Availability, Share};
pub use node_view::{Condition, GpuShare, NodeView};
pub use policy::{Account, Association, Factor, Gate, Limit, Partition, Qos, Resource, Scope};
pub use precedence::{Bound, LimitInForce, Setter, limits_in_force};
pub use relative::resolve_relative_qos;

use crate::{
    gres::{self, Gpus},
    timestamp::Timestamp,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: String,
    /// Slurm's `NodeHostname`: what the node calls itself.
    pub hostname: Option<String>,
    /// The base state and its flags, in capitals: `MIXED`, `DRAIN`.
    pub state: Vec<String>,
    pub reason: Option<String>,
    pub partitions: Vec<String>,
    pub sockets: u64,
    pub cores_per_socket: u64,
    /// The cores that Slurm schedules, which may be threads.
    pub cores: u64,
    pub used_cores: u64,
    pub memory_mib: u64,
    /// The part of `memory_mib` that is kept for the system.
    pub specialized_memory_mib: u64,
    pub used_memory_mib: u64,
    pub gpus: Vec<Gpus>,
    /// The GPUs in use, with those that jobs hold a part of.
    pub used_gpus: Vec<Gpus>,
    /// The names of the node's generic resources, such as `gpu` and `shard`.
    pub gres_names: Vec<String>,
}

impl Node {
    /// Whether Slurm would start an ordinary job here, given room.
    pub fn takes_jobs(&self) -> bool {
        const WORKING_STATES: [&str; 3] = ["IDLE", "MIXED", "ALLOCATED"];
        const BARRING_FLAGS: [&str; 10] = [
            "BLOCKED",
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

        let has_any = |words: &[&str]| self.state.iter().any(|word| words.contains(&word.as_str()));
        has_any(&WORKING_STATES) && !has_any(&BARRING_FLAGS)
    }

    /// All the memory that jobs may have on this node.
    pub fn memory_for_jobs_mib(&self) -> u64 {
        self.memory_mib.saturating_sub(self.specialized_memory_mib)
    }

    /// The GPUs of each type that a job could have now. A GPU needs a free core to drive it.
    pub fn free_gpus(&self) -> Vec<Gpus> {
        let mut by_type: Vec<Gpus> = Vec::new();
        gres::add(&mut by_type, self.gpus.clone());

        let is_open = self.takes_jobs() && self.used_cores < self.cores;
        for gpus in &mut by_type {
            let used =
                self.used_gpus.iter().filter(|used| used.kind == gpus.kind || used.kind.is_none());
            let used_count = used.map(|used| used.count).sum();
            gpus.count = if is_open { gpus.count.saturating_sub(used_count) } else { 0 };
        }
        by_type
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reservation {
    pub name: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub hostlist: Option<String>,
    pub is_maintenance: bool,
    pub users: Vec<String>,
    pub accounts: Vec<String>,
    pub groups: Vec<String>,
    /// Where the reservation's jobs run when they name no partition.
    pub partition: Option<String>,
    /// Whether the reservation's jobs may run on other nodes than those that it has now.
    pub reaches_other_nodes: bool,
    /// Whether the reservation's start keeps moving ahead, so that no job ever runs in it.
    pub is_floating: bool,
}
