//! Nodes and pings.

use hpc_portal_shared::{cluster, gres};
use serde::Deserialize;

use super::values::{Number, Words, text};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    name: String,
    hostname: Option<String>,
    state: Words,
    state_flags: Words,
    reason: Option<String>,
    partitions: Words,
    sockets: Number,
    cores: Number,
    cpus: Number,
    /// The number of `cpus`, less those kept for the system.
    effective_cpus: Number,
    alloc_cpus: Number,
    real_memory: Number,
    /// The memory kept for the system. v0.0.38 does not say.
    specialized_memory: Number,
    alloc_memory: Number,
    gres: Option<String>,
    gres_used: Option<String>,
}

impl From<Node> for cluster::Node {
    fn from(wire: Node) -> Self {
        let all_gres = wire.gres.unwrap_or_default();
        let used_gres = wire.gres_used.unwrap_or_default();
        let cores = wire.effective_cpus.positive().or(wire.cpus.to_u32());

        Self {
            name: wire.name,
            hostname: text(wire.hostname),
            state: [wire.state.uppercase(), wire.state_flags.uppercase()].concat(),
            reason: text(wire.reason),
            partitions: wire.partitions.list(),
            cores: cores.unwrap_or(0).into(),
            sockets: wire.sockets.get().unwrap_or(0),
            cores_per_socket: wire.cores.get().unwrap_or(0),
            used_cores: wire.alloc_cpus.get().unwrap_or(0),
            memory_mib: wire.real_memory.get().unwrap_or(0),
            used_memory_mib: wire.alloc_memory.get().unwrap_or(0),
            specialized_memory_mib: wire.specialized_memory.get().unwrap_or(0),
            gpus: gres::gpus(&all_gres),
            used_gpus: gres::taken_gpus(&all_gres, &used_gres),
            gres_names: gres::names(&all_gres),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ping {
    #[serde(alias = "ping")]
    pinged: String,
    responding: bool,
}

impl Ping {
    pub fn is_up(&self) -> bool {
        self.responding || self.pinged == "UP"
    }
}
