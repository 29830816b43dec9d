//! What the portal knows of a cluster without asking it again.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use hpc_portal_base::clock;
use hpc_portal_shared::{
    cluster::{Availability, Condition, Node, Partition, Reservation},
    hostlist,
    job::{Job, JobId},
    live::{Load, SystemStatus},
    timestamp::Timestamp,
    words,
};
use hpc_portal_slurm as slurm;

use crate::{Cluster, Hidden, JobSet};

/// How late a read may be before Slurm counts as hanging.
pub(super) const SLACK: Duration = Duration::from_secs(10);

/// The last poll. After a failed one it still holds the data of the last good one.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub nodes: Arc<Vec<Node>>,
    pub partitions: Arc<Vec<Partition>>,
    pub reservations: Arc<Vec<Reservation>>,
    pub hidden: Hidden,
    pub version: Option<slurm::Version>,
    pub(super) availability: Availability,
    /// When the fields above were read.
    pub checked_at: Option<Timestamp>,
    pub(super) layout_read: Freshness,

    pub jobs: Arc<JobSet>,
    pub(super) running_jobs: u64,
    pub(super) waiting_jobs: u64,
    pub(super) queue_read_at: Option<Timestamp>,
    pub(super) queue_read: Freshness,
    /// How many polls in a row have listed no jobs, although there were some.
    pub(super) blind_polls: u8,
    /// When a job of each user last left the queue without being seen to end.
    pub(super) unseen_ends: HashMap<String, Timestamp>,
    /// No poll has failed since. `None` until the queue is read after a start or a failure.
    pub(super) unbroken_since: Option<Timestamp>,
    /// The settings say that Slurm keeps jobs private.
    pub(super) is_declared_private: bool,
}

/// How the last read of one part of the snapshot went.
#[derive(Clone, Default)]
pub(super) struct Freshness {
    /// Past this, the next read is overdue.
    current_until: Timestamp,
    pub failure: Option<slurm::Error>,
}

impl Freshness {
    /// After a good read, when the next may take so long to arrive.
    pub fn for_another(time: Duration) -> Self {
        let seconds = i64::try_from((time + SLACK).as_secs()).unwrap_or(i64::MAX);
        Self { current_until: clock::now().plus(seconds), failure: None }
    }

    pub fn is_news(&self, error: &slurm::Error) -> bool {
        self.failure.as_ref().map(ToString::to_string) != Some(error.to_string())
    }

    fn outage(&self, when_overdue: &str) -> Option<String> {
        match &self.failure {
            Some(failure) => Some(failure.to_string()),
            None => (clock::now() > self.current_until).then(|| when_overdue.to_owned()),
        }
    }
}

impl Snapshot {
    /// Before the first poll.
    pub(super) fn unread(is_declared_private: bool) -> Self {
        Self { is_declared_private, ..Self::default() }
    }

    /// Why some of the data is not current.
    pub fn outage(&self) -> Option<String> {
        let when_overdue = match self.queue_read_at {
            Some(_) => "Slurm is slow to list its queue.",
            None => "Slurm's queue is still being read.",
        };
        self.layout_outage().or_else(|| self.queue_read.outage(when_overdue))
    }

    /// Why the nodes, partitions and reservations are not current. The queue does not count.
    pub fn layout_outage(&self) -> Option<String> {
        self.layout_read.outage("Slurm is not answering.")
    }

    /// `layout_outage`, with the age of what is shown.
    pub fn notice(&self) -> Option<String> {
        self.layout_outage().map(|outage| aged(&outage, self.checked_at))
    }

    pub(super) fn keeps_jobs_private(&self) -> bool {
        self.is_declared_private || self.blind_polls > 1
    }

    /// Under `PrivateData=reservations` Slurm lists none, and gives no error. A reserved node proves
    /// it, and a site that hides other things makes it likely.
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

    pub fn status(&self, system: &str, name: &str) -> SystemStatus {
        let outage = self.layout_outage();
        let can_count = self.outage().is_none() && !self.keeps_jobs_private();
        let load = (outage.is_none() && !self.hidden.nodes).then(|| Load {
            availability: self.availability,
            running_jobs: can_count.then_some(self.running_jobs),
            waiting_jobs: can_count.then_some(self.waiting_jobs),
        });
        SystemStatus {
            system: system.to_owned(),
            name: name.to_owned(),
            outage,
            checked_at: self.checked_at,
            load,
        }
    }
}

/// An outage, with the age of what is shown in its place.
pub fn aged(outage: &str, read_at: Option<Timestamp>) -> String {
    match read_at {
        Some(then) => format!(
            "{outage} This is how things were at {then}, {} ago.",
            words::duration(clock::now().seconds_since(then))
        ),
        None => format!("{outage} There is nothing to show until it is back."),
    }
}

/// Jobs read one by one since the last poll began. They are newer than the snapshot, so a job that
/// was just submitted or cancelled shows at once.
#[derive(Default)]
pub(super) struct Sightings(Mutex<BTreeMap<JobId, (Instant, Arc<Job>)>>);

impl Sightings {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<JobId, (Instant, Arc<Job>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn jobs(&self) -> BTreeMap<JobId, Arc<Job>> {
        self.lock().iter().map(|(id, (_, job))| (*id, job.clone())).collect()
    }

    /// Keeps those on which the poller `is_behind`.
    pub fn forget_before(&self, poll_began: Instant, is_behind: impl Fn(&Job) -> bool) {
        self.lock().retain(|_, (seen, job)| *seen > poll_began || is_behind(job));
    }
}

impl Cluster {
    pub fn note(&self, job: &Job) {
        self.sightings.lock().insert(job.id, (Instant::now(), Arc::new(job.clone())));
    }
}
