//! A node as pages and the API show it.

use serde::{Deserialize, Serialize};

use super::{Node, Share};
use crate::gres;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = NodeCondition))]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Idle,
    PartlyUsed,
    Full,
    Reserved,
    Draining,
    Drained,
    NotResponding,
    Down,
}

impl Condition {
    pub const ALL: [Self; 8] = [
        Self::Idle,
        Self::PartlyUsed,
        Self::Full,
        Self::Reserved,
        Self::Draining,
        Self::Drained,
        Self::NotResponding,
        Self::Down,
    ];

    /// The condition's word in JSON and addresses, and its label.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Idle => ("idle", "Idle"),
            Self::PartlyUsed => ("partly_used", "Partly used"),
            Self::Full => ("full", "Full"),
            Self::Reserved => ("reserved", "Reserved"),
            Self::Draining => ("draining", "Draining"),
            Self::Drained => ("drained", "Drained"),
            Self::NotResponding => ("not_responding", "Not responding"),
            Self::Down => ("down", "Down"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Node))]
pub struct NodeView {
    pub name: String,
    pub condition: Condition,
    /// Slurm's own state and flags.
    pub state: Vec<String>,
    /// Why it is drained or down. Visitors are not told.
    pub reason: Option<String>,
    pub partitions: Vec<String>,
    pub cores: Share,
    pub memory_mib: Share,
    pub gpus: Vec<GpuShare>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GpuShare {
    /// Slurm's name for the type, where it has one.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub free: u64,
    pub total: u64,
}

impl GpuShare {
    pub fn by_type<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<Self> {
        let mut all = Vec::new();
        let mut free = Vec::new();
        for node in nodes {
            gres::add(&mut all, node.gpus.clone());
            gres::add(&mut free, node.free_gpus());
        }

        let share = |gpus: gres::Gpus| {
            let free_of_type = free.iter().find(|free| free.kind == gpus.kind);
            let free = free_of_type.map_or(0, |free| free.count);
            Self { kind: gpus.kind, free, total: gpus.count }
        };
        all.into_iter().map(share).collect()
    }
}

impl Node {
    pub fn has_flag(&self, flag: &str) -> bool {
        self.state.iter().any(|word| word == flag)
    }

    pub fn condition(&self) -> Condition {
        let is_draining = self.has_flag("DRAIN") || self.has_flag("FAIL");
        // A blocked node is kept for a job that has its whole part of the network.
        let is_reserved =
            ["RESERVED", "MAINTENANCE", "MAINT", "BLOCKED"].iter().any(|flag| self.has_flag(flag));

        if self.has_flag("DOWN") {
            Condition::Down
        } else if self.has_flag("NOT_RESPONDING") {
            Condition::NotResponding
        } else if is_draining && self.used_cores > 0 {
            Condition::Draining
        } else if is_draining {
            Condition::Drained
        } else if is_reserved {
            Condition::Reserved
        } else if !self.takes_jobs() {
            Condition::Down
        } else if self.used_cores == 0 {
            Condition::Idle
        } else if self.used_cores < self.cores {
            Condition::PartlyUsed
        } else {
            Condition::Full
        }
    }

    pub fn view(&self) -> NodeView {
        let share = |total: u64, used: u64| {
            let mut share = Share::default();
            share.add(self, total, total.saturating_sub(used));
            share
        };

        NodeView {
            name: self.name.clone(),
            condition: self.condition(),
            state: self.state.clone(),
            reason: self.reason.clone(),
            partitions: self.partitions.clone(),
            cores: share(self.cores, self.used_cores),
            memory_mib: share(self.memory_for_jobs_mib(), self.used_memory_mib),
            gpus: GpuShare::by_type([self]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compound_states_are_named_and_never_free() {
        for (state, used_cores, condition, free_gpus) in [
            ("IDLE DRAIN", 0, Condition::Drained, 0),
            ("MIXED DRAIN", 1, Condition::Draining, 0),
            ("IDLE NOT_RESPONDING", 0, Condition::NotResponding, 0),
            ("IDLE BLOCKED", 0, Condition::Reserved, 0),
            ("FUTURE", 0, Condition::Down, 0),
            ("MIXED NEW_FLAG", 1, Condition::PartlyUsed, 2),
        ] {
            let node = Node {
                state: state.split(' ').map(str::to_owned).collect(),
                cores: 4,
                used_cores,
                gpus: gres::gpus("gpu:nvidia_h200_nvl_4g.71gb:2(S:0),shard:32"),
                ..Node::default()
            };

            let view = node.view();

            let kind = Some("nvidia_h200_nvl_4g.71gb".to_owned());
            assert_eq!(view.condition, condition);
            assert_eq!(view.gpus, [GpuShare { kind, free: free_gpus, total: 2 }]);
            assert_eq!(view.state.join(" "), state);
            assert_eq!(view.cores.free > 0, free_gpus > 0);
        }
    }
}
