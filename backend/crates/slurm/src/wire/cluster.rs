//! Nodes, partitions, associations and pings.

use hpc_portal_shared::{cluster, gres};
use serde::Deserialize;
use serde_json::Value;

use super::values::{Number, Words, text};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    name: String,
    state: Words,
    state_flags: Words,
    reason: Option<String>,
    partitions: Words,
    cpus: Number,
    /// `cpus`, less those kept for the system.
    effective_cpus: Number,
    alloc_cpus: Number,
    real_memory: Number,
    gres: Option<String>,
    gres_used: Option<String>,
}

impl From<Node> for cluster::Node {
    fn from(wire: Node) -> Self {
        Self {
            name: wire.name,
            state: [wire.state.capitals(), wire.state_flags.capitals()].concat(),
            reason: text(wire.reason),
            partitions: wire.partitions.list(),
            cores: wire.effective_cpus.positive().or(wire.cpus.small()).unwrap_or(0).into(),
            used_cores: wire.alloc_cpus.get().unwrap_or(0),
            memory_mib: wire.real_memory.get().unwrap_or(0),
            gpus: gres::gpus(&wire.gres.unwrap_or_default()),
            used_gpus: gres::gpus(&wire.gres_used.unwrap_or_default()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Partition {
    name: String,
    flags: Words,
    max_time_limit: Number,
    maximums: Maximums,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Maximums {
    time: Number,
}

impl From<Partition> for cluster::Partition {
    fn from(wire: Partition) -> Self {
        Self {
            name: wire.name,
            max_time: wire.maximums.time.time_limit().or(wire.max_time_limit.time_limit()),
            is_default: wire.flags.capitals().iter().any(|flag| flag == "DEFAULT"),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Association {
    pub user: Option<String>,
    account: String,
    /// A number in v0.0.38.
    is_default: Value,
}

impl From<Association> for cluster::Association {
    fn from(wire: Association) -> Self {
        Self { account: wire.account, is_default: wire.is_default == true || wire.is_default == 1 }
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
