//! The poller's turn at the queue: reading it, and putting what was learnt into the snapshot.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_shared::job::{Job, Phase};
use hpc_portal_slurm as slurm;

use crate::{
    Cluster, JobSet, Snapshot,
    budget::TIME_TO_LIST_A_JOB,
    changes::{Tracker, off_thread},
    poller::REST_PER_WORK,
    snapshot::Freshness,
};

#[derive(Default)]
pub(super) struct QueueReader {
    tracker: Tracker,
    rests_until: Option<Instant>,
}

struct Listed {
    jobs: Arc<JobSet>,
    running_jobs: u64,
    waiting_jobs: u64,
    /// The sign of `PrivateData=jobs`: none are listed, and yet there are some.
    is_blind: bool,
    /// The owners of the jobs that left without being seen to end.
    with_unseen_ends: Vec<String>,
}

impl QueueReader {
    pub fn is_rested(&self) -> bool {
        self.rests_until.is_none_or(|end| Instant::now() >= end)
    }

    /// Returns how long it rests afterwards.
    pub async fn poll(
        &mut self,
        cluster: &Arc<Cluster>,
        has_busy_nodes: bool,
        between_polls: Duration,
    ) -> Duration {
        let began = Instant::now();
        let began_at = clock::now();
        let last = cluster.snapshot();

        let listed = match self.read(cluster, &last, has_busy_nodes, between_polls).await {
            Ok(listed) => listed,
            Err(error) => {
                return self.note_failure(cluster, error, began.elapsed());
            }
        };

        let took = began.elapsed();
        let rest = took.saturating_sub(self.tracker.prepaid) * REST_PER_WORK;
        self.rests_until = Some(Instant::now() + rest);

        // The next read may be one of the whole queue.
        let length = u32::try_from(listed.jobs.records().len()).unwrap_or(u32::MAX);
        let slowest = took.max(TIME_TO_LIST_A_JOB * length);
        cluster.store(|snapshot| {
            snapshot.jobs = listed.jobs;
            snapshot.running_jobs = listed.running_jobs;
            snapshot.waiting_jobs = listed.waiting_jobs;
            snapshot.blind_polls =
                if listed.is_blind { snapshot.blind_polls.saturating_add(1) } else { 0 };
            snapshot.unseen_ends.retain(|_, end| *end > began_at.plus(-DAY));
            for user in listed.with_unseen_ends {
                snapshot.unseen_ends.insert(user, clock::now());
            }
            snapshot.unbroken_since.get_or_insert(began_at);
            snapshot.queue_read_at = Some(clock::now());
            snapshot.queue_read = Freshness::for_another(rest + (between_polls + slowest) * 2);
        });
        // It may be the last to hold a long queue.
        tokio::task::spawn_blocking(move || drop(last));

        // A user's own list can be one pause older than this poll.
        let lag = if cluster.keeps_jobs_private() { cluster.interval() } else { Duration::ZERO };
        let superseded = began.checked_sub(lag).unwrap_or(began);
        cluster.sightings.forget_before(superseded, |job| self.tracker.is_behind_on(job));
        rest
    }

    /// Returns how long it rests afterwards.
    fn note_failure(&mut self, cluster: &Cluster, error: slurm::Error, took: Duration) -> Duration {
        if cluster.snapshot().queue_read.is_news(&error) {
            tracing::warn!(system = cluster.system.as_str(), ?error, "cannot read the queue");
        }

        // Such a reply cost slurmrestd as much as a good one. After an outage, no time is lost.
        let was_answered = matches!(error, slurm::Error::Unreadable { .. });
        let rest = if was_answered { took * REST_PER_WORK } else { Duration::ZERO };
        self.rests_until = Some(Instant::now() + rest);

        cluster.store(|snapshot| {
            snapshot.queue_read.failure = Some(error);
            snapshot.unbroken_since = None;
        });
        rest
    }

    async fn read(
        &mut self,
        cluster: &Arc<Cluster>,
        last: &Snapshot,
        has_busy_nodes: bool,
        between_polls: Duration,
    ) -> Result<Listed, slurm::Error> {
        let session = cluster.observer().await?;
        let seen = cluster.sightings.jobs();
        let is_suspect = |job: &&Arc<Job>| match last.jobs.with_slurm_id(job.slurm_job_id) {
            Some(known) => known != *job,
            None => self.tracker.is_behind_on(job),
        };
        let suspects: BTreeSet<u32> =
            seen.values().filter(is_suspect).map(|job| job.slurm_job_id).collect();
        let jobs = self.tracker.read(&session, &last.jobs, suspects, between_polls).await?;

        let is_blind = jobs.records().is_empty()
            && (last.blind_polls > 1
                || !seen.is_empty()
                || has_busy_nodes
                || session.job_states().await?.is_some_and(|all| !all.is_empty()));

        let cluster = cluster.clone();
        let before = last.jobs.clone();
        off_thread(move || Listed {
            running_jobs: count(&jobs, Phase::Running),
            waiting_jobs: count(&jobs, Phase::Waiting),
            with_unseen_ends: file_departed(&cluster, &before, &jobs),
            is_blind,
            jobs,
        })
        .await
    }
}

fn count(jobs: &JobSet, phase: Phase) -> u64 {
    jobs.iter().filter(|job| job.phase() == phase).map(Job::task_count).sum()
}

/// Moves the jobs that have left the queue to their users' histories. Returns the users of those
/// that were not seen to end.
fn file_departed(cluster: &Cluster, last: &JobSet, now: &JobSet) -> Vec<String> {
    let mut ended: HashMap<&str, Vec<&Job>> = HashMap::new();
    let mut unseen = Vec::new();
    for job in last.iter().filter(|job| now.with_slurm_id(job.slurm_job_id).is_none()) {
        if job.is_active() {
            unseen.push(job.user.clone());
        } else {
            ended.entry(&job.user).or_default().push(job);
        }
    }

    for (user, jobs) in ended {
        cluster.history.amend(user, &jobs);
    }
    unseen
}
