//! What the portal knows of a cluster without asking it again.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use hpc_portal_shared::{
    cluster::{Availability, Node, Partition, Reservation},
    hostlist,
    job::{Job, JobId, Phase},
    live::{Load, SystemStatus},
    timestamp::Timestamp,
    words,
};

use super::{Cluster, JobSet};
use crate::clock;

/// The last poll. After a failed one it still holds the data of the last good one.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub jobs: Arc<JobSet>,
    pub nodes: Arc<Vec<Node>>,
    pub partitions: Arc<Vec<Partition>>,
    pub reservations: Arc<Vec<Reservation>>,
    pub version: Option<hpc_portal_slurm::Version>,
    pub(super) load: Load,
    pub checked_at: Option<Timestamp>,
    /// Past this, the next poll is overdue: Slurm hangs.
    pub(super) current_until: Timestamp,
    pub(super) failure: Option<String>,
    /// How many polls in a row have listed no jobs, although there were some.
    pub(super) blind_polls: u8,
    /// When a job of each user last left the queue without being seen to end.
    pub(super) unseen_ends: HashMap<String, Timestamp>,
    /// No poll has failed since.
    pub(super) unbroken_since: Timestamp,
}

impl Snapshot {
    /// Why the data is not current.
    pub fn outage(&self) -> Option<String> {
        let is_overdue = clock::now() > self.current_until;
        self.failure.clone().or_else(|| is_overdue.then(|| "Slurm is not answering.".to_owned()))
    }

    pub fn notice(&self) -> Option<String> {
        self.outage().map(|outage| aged(&outage, self.checked_at))
    }

    pub fn nodes_in(&self, hosts: &str) -> impl Iterator<Item = &Node> + use<'_> {
        let names: HashSet<String> =
            hostlist::expand(hosts, hostlist::MOST_NAMES).into_iter().flatten().collect();
        self.nodes.iter().filter(move |node| names.contains(&node.name))
    }

    pub fn status(&self, system: &str, name: &str) -> SystemStatus {
        let outage = self.outage();
        let load = outage.is_none().then_some(self.load);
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

/// `jobs` is `None` where they are private.
pub(super) fn load(nodes: &[Node], jobs: Option<&JobSet>) -> Load {
    let count = |phase: Phase| {
        jobs.map(|jobs| jobs.iter().filter(|job| job.phase() == phase).map(Job::task_count).sum())
    };
    Load {
        availability: Availability::of(nodes),
        running_jobs: count(Phase::Running),
        waiting_jobs: count(Phase::Waiting),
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

    pub fn forget_before(&self, poll_began: Instant) {
        self.lock().retain(|_, (seen, _)| *seen > poll_began);
    }
}

impl Cluster {
    pub fn note(&self, job: &Job) {
        self.sightings.lock().insert(job.id, (Instant::now(), Arc::new(job.clone())));
    }
}
