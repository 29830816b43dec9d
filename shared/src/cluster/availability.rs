//! How many nodes, cores and GPUs a job could have now.

use serde::{Deserialize, Serialize};

use super::Node;
use crate::gres;

/// How much of one resource a job could have now. The rest of `total` is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Share {
    pub free: u64,
    /// On nodes that are down, drained, reserved or not responding.
    pub unavailable: u64,
    pub total: u64,
}

impl Share {
    pub(super) fn add(&mut self, node: &Node, total: u64, free: u64) {
        self.total += total;
        if node.takes_jobs() {
            self.free += free;
        } else {
            self.unavailable += total;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Availability {
    /// A node is free when no job runs on it.
    pub nodes: Share,
    pub cores: Share,
    /// A GPU is free only while its node has a free core to drive it.
    pub gpus: Share,
}

impl Availability {
    pub fn of<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut sum = Self::default();
        for node in nodes {
            sum.nodes.add(node, 1, u64::from(node.used_cores == 0));
            sum.cores.add(node, node.cores, node.cores.saturating_sub(node.used_cores));
            sum.gpus.add(node, gres::total(&node.gpus), gres::total(&node.free_gpus()));
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(state: &str, used_cores: u64, used_gpus: &str) -> Node {
        Node {
            state: state.split('+').map(str::to_owned).collect(),
            cores: 12,
            used_cores,
            gpus: gres::gpus("gpu:m2090:2"),
            used_gpus: gres::gpus(used_gpus),
            ..Node::default()
        }
    }

    #[test]
    fn only_what_a_job_could_have_is_free() {
        let sum = Availability::of(&[
            node("IDLE", 0, ""),
            node("MIXED+PLANNED", 2, "gpu:m2090:1"),
            node("ALLOCATED", 12, ""),
            node("IDLE+DRAIN", 0, ""),
            node("IDLE+NOT_RESPONDING", 0, ""),
            node("DOWN", 0, ""),
        ]);

        assert_eq!(sum.nodes, Share { free: 1, unavailable: 3, total: 6 });
        assert_eq!(sum.cores, Share { free: 22, unavailable: 36, total: 72 });
        assert_eq!(sum.gpus, Share { free: 3, unavailable: 6, total: 12 });
    }
}
