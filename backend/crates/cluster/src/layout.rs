//! Reading a cluster's layout: its nodes, partitions and reservations.

use std::sync::Arc;

use hpc_portal_shared::{
    cluster::{Availability, Node, Partition, Reservation},
    submission::NodeKind,
};
use hpc_portal_slurm::{self as slurm, Session, Version};

use crate::{Cluster, Snapshot, blocking::off_thread, briefly};

/// What Slurm hides is seldom asked for, because each refusal costs several calls and a line in the
/// controller's log.
const POLLS_BETWEEN_TRIES: u64 = 30;

/// What Slurm's `PrivateData` keeps from the poller. The snapshot's list of it is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hidden {
    pub nodes: bool,
    /// Whether the partitions are hidden. The nodes are then hidden too.
    pub partitions: bool,
}

impl Hidden {
    pub fn notice(self) -> Option<String> {
        if !self.nodes {
            return None;
        }

        let what = if self.partitions { "nodes and partitions" } else { "nodes" };
        Some(format!("Slurm hides this system's {what} (PrivateData)."))
    }
}

pub(super) struct Layout {
    nodes: Arc<Vec<Node>>,
    availability: Availability,
    node_kinds: Vec<NodeKind>,
    partitions: Arc<Vec<Partition>>,
    reservations: Arc<Vec<Reservation>>,
    hidden: Hidden,
    version: Version,
}

impl Layout {
    pub fn has_busy_nodes(&self) -> bool {
        self.nodes.iter().any(|node| node.used_cores > 0)
    }

    pub fn write_to(self, snapshot: &mut Snapshot) {
        snapshot.nodes = self.nodes;
        snapshot.availability = self.availability;
        snapshot.node_kinds = Arc::new(self.node_kinds);
        snapshot.partitions = self.partitions;
        snapshot.reservations = self.reservations;
        snapshot.hidden = self.hidden;
        snapshot.version = Some(self.version);
    }
}

impl Cluster {
    /// Reads the layout for one poll. `poll_number` counts from zero.
    pub(super) async fn read_layout(&self, poll_number: u64) -> Result<Layout, slurm::Error> {
        let session = self.observer().await?;
        let last = self.snapshot();
        let is_time_to_retry = poll_number.is_multiple_of(POLLS_BETWEEN_TRIES);
        let skipped = if is_time_to_retry { Hidden::default() } else { last.hidden };

        let nodes = if skipped.nodes { None } else { session.visible_nodes().await? };
        let partitions = if skipped.partitions {
            None
        } else {
            self.read_partitions(&session, &last, nodes.is_none()).await
        };
        let reservations = session.reservations().await?;

        let hidden = Hidden { nodes: nodes.is_none(), partitions: partitions.is_none() };
        let nodes = Arc::new(nodes.unwrap_or_default());
        let counted = nodes.clone();
        let count = move || (Availability::of(counted.iter()), NodeKind::group(counted.iter()));
        let (availability, node_kinds) = off_thread(count).await?;

        Ok(Layout {
            availability,
            node_kinds,
            nodes,
            partitions: partitions.unwrap_or_default(),
            reservations: Arc::new(reservations),
            hidden,
            version: session.version(),
        })
    }

    /// The partitions, or `None` if they are hidden. After a failure they stay as they were,
    /// because Slurm 24.11 cannot list them without slurmdbd, and the rest must go on.
    async fn read_partitions(
        &self,
        session: &Session<'_>,
        last: &Snapshot,
        may_be_hidden: bool,
    ) -> Option<Arc<Vec<Partition>>> {
        let was_hidden = may_be_hidden && last.hidden.partitions;
        let as_before = (!was_hidden).then(|| last.partitions.clone());
        if self.is_accounting_down() {
            return as_before;
        }

        let read = async {
            if may_be_hidden {
                session.visible_partitions().await
            } else {
                session.partitions().await.map(Some)
            }
        };
        let outcome = if last.partitions.is_empty() { read.await } else { briefly(read).await };

        match outcome {
            Ok(partitions) => partitions.map(Arc::new),
            Err(error) => {
                tracing::warn!(system = self.system.as_str(), ?error, "cannot read the partitions");
                as_before
            }
        }
    }
}
