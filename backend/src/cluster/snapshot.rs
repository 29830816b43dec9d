//! What the portal knows of a cluster without asking it again.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use hpc_portal_shared::{
    cluster::{Availability, Node, Partition, Reservation},
    job::{Job, JobId, Phase, array::Tasks},
    live::{Load, SystemStatus},
    timestamp::Timestamp,
};

use super::Cluster;
use crate::clock;

/// The last poll. After a failed one it still holds the data of the last good one.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub jobs: Arc<Vec<Job>>,
    pub nodes: Arc<Vec<Node>>,
    pub partitions: Arc<Vec<Partition>>,
    pub reservations: Arc<Vec<Reservation>>,
    pub version: Option<hpc_portal_slurm::Version>,
    pub(super) load: Load,
    pub checked_at: Option<Timestamp>,
    /// Past this, the next poll is overdue: Slurm hangs.
    pub(super) current_until: Timestamp,
    pub(super) failure: Option<String>,
}

impl Snapshot {
    /// Why the data is not current.
    pub fn outage(&self) -> Option<String> {
        let is_overdue = clock::now() > self.current_until;
        self.failure.clone().or_else(|| is_overdue.then(|| "Slurm is not answering.".to_owned()))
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

pub(super) fn load(nodes: &[Node], jobs: &[Job]) -> Load {
    let tasks = |job: &Job| {
        job.array_tasks.as_deref().and_then(Tasks::parse).map_or(1, |tasks| tasks.count())
    };
    let count = |phase: Phase| jobs.iter().filter(|job| job.phase() == phase).map(tasks).sum();
    Load {
        availability: Availability::of(nodes),
        running_jobs: count(Phase::Running),
        waiting_jobs: count(Phase::Waiting),
    }
}

/// Jobs read one by one since the last poll began. They are newer than the snapshot, so a job that
/// was just submitted or cancelled shows at once.
#[derive(Default)]
pub(super) struct Sightings(Mutex<BTreeMap<JobId, (Instant, Job)>>);

impl Sightings {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<JobId, (Instant, Job)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn forget_before(&self, poll_began: Instant) {
        self.lock().retain(|_, (seen, _)| *seen > poll_began);
    }
}

impl Cluster {
    pub fn note(&self, job: &Job) {
        self.sightings.lock().insert(job.id, (Instant::now(), job.clone()));
    }

    /// The latest record of each job in the controller that `wanted` accepts.
    pub fn known_jobs(&self, wanted: impl Fn(&Job) -> bool) -> BTreeMap<JobId, Job> {
        // Sightings first: one that is dropped in between is then in the snapshot.
        let seen: Vec<Job> = self
            .sightings
            .lock()
            .values()
            .map(|(_, job)| job)
            .filter(|job| wanted(job))
            .cloned()
            .collect();
        self.snapshot()
            .jobs
            .iter()
            .filter(|job| wanted(job))
            .cloned()
            .chain(seen)
            .map(|job| (job.id, job))
            .collect()
    }

    pub fn known_job(&self, id: JobId) -> Option<Job> {
        Job::find(
            self.known_jobs(|job| job.id.job == id.job || job.slurm_job_id == id.job).values(),
            id,
        )
    }
}
