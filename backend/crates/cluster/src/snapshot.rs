//! What the portal knows of a cluster without asking it again.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use hpc_portal_base::clock;
use hpc_portal_shared::{
    cluster::{Availability, Condition, Node, Partition, Reservation},
    hostlist,
    live::{Load, SystemStatus},
    names::{SystemName, UserName},
    submission::NodeKind,
    timestamp::Timestamp,
    words,
};
use hpc_portal_slurm as slurm;

use crate::{Hidden, JobSet};

/// How late a read may be before Slurm counts as hanging.
pub(super) const OVERDUE_MARGIN: Duration = Duration::from_secs(10);

/// The last poll. After a failed one it still holds the data of the last good one.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub nodes: Arc<Vec<Node>>,
    pub partitions: Arc<Vec<Partition>>,
    pub reservations: Arc<Vec<Reservation>>,
    pub hidden: Hidden,
    pub version: Option<slurm::Version>,
    pub(super) availability: Availability,
    pub(super) node_kinds: Arc<Vec<NodeKind>>,
    /// When the fields above were read.
    pub checked_at: Option<Timestamp>,
    pub(super) layout_read: Freshness,

    pub jobs: Arc<JobSet>,
    pub(super) running_jobs: u64,
    pub(super) waiting_jobs: u64,
    pub queue_read_at: Option<Timestamp>,
    pub(super) queue_read: Freshness,
    /// How many polls in a row have listed no jobs, although there were some.
    pub(super) blind_polls: u8,
    /// When a job of each user last left the queue without being seen to end.
    pub(super) unseen_ends: HashMap<UserName, Timestamp>,
    /// The time since which no poll has failed. It is `None` until the queue is read after a start
    /// or a failure.
    pub(super) unbroken_since: Option<Timestamp>,
    /// Whether the settings say that Slurm keeps jobs private.
    pub(super) is_declared_private: bool,
}

/// How the last read of one part of the snapshot went.
#[derive(Clone, Default)]
pub(super) struct Freshness {
    /// The time after which the next read is overdue.
    current_until: Timestamp,
    pub failure: Option<slurm::Error>,
}

impl Freshness {
    /// The state after a good read, when the next may take `time` to arrive.
    pub fn current_for(time: Duration) -> Self {
        let seconds = i64::try_from((time + OVERDUE_MARGIN).as_secs()).unwrap_or(i64::MAX);
        Self { current_until: clock::now().plus(seconds), failure: None }
    }

    /// Whether the error reads differently from the last read's, and so is worth a line in the log.
    pub fn is_new_failure(&self, error: &slurm::Error) -> bool {
        self.failure.as_ref().map(ToString::to_string) != Some(error.to_string())
    }

    fn outage(&self, overdue_message: &str) -> Option<String> {
        if let Some(failure) = &self.failure {
            return Some(failure.to_string());
        }

        let is_overdue = clock::now() > self.current_until;
        is_overdue.then(|| overdue_message.to_owned())
    }
}

impl Snapshot {
    /// The snapshot before the first poll.
    pub(super) fn unread(is_declared_private: bool) -> Self {
        Self { is_declared_private, ..Self::default() }
    }

    /// Why some of the data is not current.
    pub fn outage(&self) -> Option<String> {
        let overdue_message = match self.queue_read_at {
            Some(_) => "Slurm is slow to list its queue.",
            None => "Slurm's queue is still being read.",
        };

        self.layout_outage().or_else(|| self.queue_read.outage(overdue_message))
    }

    /// Why the nodes, partitions and reservations are not current. The queue does not count.
    pub fn layout_outage(&self) -> Option<String> {
        self.layout_read.outage("Slurm is not answering.")
    }

    /// The layout's outage, with the age of what is shown.
    pub fn notice(&self) -> Option<String> {
        self.layout_outage().map(|outage| aged(&outage, self.checked_at))
    }

    pub(super) fn keeps_jobs_private(&self) -> bool {
        self.is_declared_private || self.blind_polls > 1
    }

    /// Whether there may be reservations that Slurm does not show. Under `PrivateData=reservations`
    /// it lists none, and gives no error. A reserved node proves it, and a site that hides other
    /// things makes it likely.
    pub fn may_hide_reservations(&self) -> bool {
        let is_reserved = |node: &Node| node.condition() == Condition::Reserved;

        self.reservations.is_empty()
            && (self.hidden.nodes
                || self.keeps_jobs_private()
                || self.nodes.iter().any(is_reserved))
    }

    pub fn nodes_in(&self, hosts: &str) -> impl Iterator<Item = &Node> + use<'_> {
        let names: HashSet<String> =
            hostlist::expand(hosts, hostlist::MAX_NAMES).into_iter().flatten().collect();

        self.nodes.iter().filter(move |node| names.contains(&node.name))
    }

    pub fn status(&self, system: &SystemName, name: &str) -> SystemStatus {
        let outage = self.layout_outage();
        let can_count = self.outage().is_none() && !self.keeps_jobs_private();
        let knows_nodes = outage.is_none() && !self.hidden.nodes;

        let load = knows_nodes.then_some(Load {
            availability: self.availability,
            running_jobs: can_count.then_some(self.running_jobs),
            waiting_jobs: can_count.then_some(self.waiting_jobs),
        });

        SystemStatus {
            system: system.to_string(),
            name: name.to_owned(),
            outage,
            checked_at: self.checked_at,
            load,
        }
    }
}

/// An outage, with the age of what is shown in its place.
pub fn aged(outage: &str, read_at: Option<Timestamp>) -> String {
    let Some(read_at) = read_at else {
        return format!("{outage} There is nothing to show until it is back.");
    };

    let age = words::duration(clock::now().seconds_since(read_at));
    format!("{outage} This is how things were at {read_at}, {age} ago.")
}
