//! What Slurm says of a cluster's nodes, partitions and accounts.

mod availability;

pub use availability::{Availability, Share};
use serde::{Deserialize, Serialize};

use crate::{gres::Gpus, units::TimeLimit};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: String,
    /// The base state and its flags, in capitals: `MIXED`, `DRAIN`.
    pub state: Vec<String>,
    pub reason: Option<String>,
    pub partitions: Vec<String>,
    pub cores: u64,
    pub used_cores: u64,
    pub memory_mib: u64,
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
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    pub name: String,
    pub max_time: Option<TimeLimit>,
    /// API versions 40 to 44 do not say.
    pub is_default: bool,
}

/// A user's right to run under one account.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Association {
    pub account: String,
    pub is_default: bool,
}
