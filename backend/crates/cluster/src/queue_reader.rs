//! The poller's turn at the queue: reading it, and putting what was learnt into the snapshot.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use hpc_portal_base::clock::{self, DAY};
use hpc_portal_shared::{job::Phase, names::UserName, timestamp::Timestamp};
use hpc_portal_slurm as slurm;

use crate::{
    Cluster, JobSet, Record, Snapshot,
    blocking::off_thread,
    budget::TIME_TO_LIST_A_JOB,
    changes::ChangeTracker,
    pace::{Pace, REST_PER_WORK},
    snapshot::Freshness,
};

#[derive(Default)]
pub(super) struct QueueReader {
    tracker: ChangeTracker,
    pace: Pace,
    rests_until: Option<Instant>,
}

/// What one read of the queue found.
struct Listing {
    jobs: Arc<JobSet>,
    running_jobs: u64,
    waiting_jobs: u64,
    /// Whether no jobs are listed, and yet there are some. That is the sign of `PrivateData=jobs`.
    is_blind: bool,
    /// The owners of the jobs that left without being seen to end.
    users_with_unseen_ends: Vec<UserName>,
}

impl Listing {
    fn write_to(self, snapshot: &mut Snapshot, began_at: Timestamp) {
        snapshot.jobs = self.jobs;
        snapshot.running_jobs = self.running_jobs;
        snapshot.waiting_jobs = self.waiting_jobs;
        snapshot.blind_polls =
            if self.is_blind { snapshot.blind_polls.saturating_add(1) } else { 0 };

        snapshot.unseen_ends.retain(|_, end| *end > began_at.plus(-DAY));
        for user in self.users_with_unseen_ends {
            snapshot.unseen_ends.insert(user, clock::now());
        }

        snapshot.unbroken_since.get_or_insert(began_at);
        snapshot.queue_read_at = Some(clock::now());
    }
}

impl QueueReader {
    pub fn is_rested(&self) -> bool {
        self.rests_until.is_none_or(|end| Instant::now() >= end)
    }

    /// Reads the queue into the snapshot, and returns how long the reader rests afterwards.
    pub async fn poll(
        &mut self,
        cluster: &Arc<Cluster>,
        has_busy_nodes: bool,
        between_polls: Duration,
    ) -> Duration {
        let began = Instant::now();
        let began_at = clock::now();
        let last = cluster.snapshot();

        let listing = match self.read(cluster, &last, has_busy_nodes, between_polls).await {
            Ok(listing) => listing,
            Err(error) => return self.note_failure(cluster, error, began.elapsed()),
        };

        let read_time = began.elapsed();
        let work = read_time.saturating_sub(self.tracker.whole_read_time);
        let rest = self.rest_after(work);
        self.rests_until = Some(Instant::now() + rest);

        // The next read may be one of the whole queue.
        let length = u32::try_from(listing.jobs.records().len()).unwrap_or(u32::MAX);
        let max_read_time = read_time.max(TIME_TO_LIST_A_JOB * length);
        cluster.update_snapshot(|snapshot| {
            listing.write_to(snapshot, began_at);
            snapshot.queue_read =
                Freshness::current_for(rest + (between_polls + max_read_time) * 2);
            snapshot.queue_read.failure = self.tracker.failure();
        });

        // The old snapshot may be the last to hold a long queue.
        tokio::task::spawn_blocking(move || drop(last));

        // A user's own list can be one pause older than this poll.
        let lag =
            if cluster.keeps_jobs_private() { cluster.poll_interval() } else { Duration::ZERO };
        let superseded = began.checked_sub(lag).unwrap_or(began);
        cluster.recent_jobs.forget_before(superseded, |job| self.tracker.is_behind_on(job));

        rest
    }

    fn rest_after(&mut self, work: Duration) -> Duration {
        if !self.tracker.reads_changes() {
            work * REST_PER_WORK
        } else if self.tracker.is_reading_whole() {
            self.pace.rest_during_whole_read(work)
        } else {
            self.pace.rest_after_changes(work)
        }
    }

    /// Puts a failure into the snapshot, and returns how long the reader rests afterwards.
    fn note_failure(
        &mut self,
        cluster: &Cluster,
        error: slurm::Error,
        read_time: Duration,
    ) -> Duration {
        if cluster.snapshot().queue_read.is_new_failure(&error) {
            tracing::warn!(system = cluster.system.as_str(), ?error, "cannot read the queue");
        }

        // An unreadable reply cost slurmrestd as much as a good one. After an outage, no time is
        // lost.
        let was_answered = matches!(error, slurm::Error::Unreadable { .. });
        let rest = if was_answered { read_time * REST_PER_WORK } else { Duration::ZERO };
        self.rests_until = Some(Instant::now() + rest);

        cluster.update_snapshot(|snapshot| {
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
    ) -> Result<Listing, slurm::Error> {
        let session = cluster.observer().await?;

        let recent_jobs = cluster.recent_jobs.jobs();
        let suspects: BTreeSet<u32> = recent_jobs
            .values()
            .filter(|job| self.is_suspect(job, &last.jobs))
            .map(|job| job.slurm_job_id)
            .collect();
        let jobs =
            self.tracker.read(cluster, &session, &last.jobs, suspects, between_polls).await?;

        let is_blind = jobs.records().is_empty()
            && (last.blind_polls > 1
                || !recent_jobs.is_empty()
                || has_busy_nodes
                || session.job_states().await?.is_some_and(|states| !states.is_empty()));

        let cluster = cluster.clone();
        let last_jobs = last.jobs.clone();
        off_thread(move || Listing {
            running_jobs: count_tasks(&jobs, Phase::Running),
            waiting_jobs: count_tasks(&jobs, Phase::Waiting),
            users_with_unseen_ends: move_departed_to_history(&cluster, &last_jobs, &jobs),
            is_blind,
            jobs,
        })
        .await
    }

    /// Whether a job that was read singly shows that the last poll's record of it is out of date.
    fn is_suspect(&self, job: &Arc<Record>, last: &JobSet) -> bool {
        match last.with_slurm_id(job.slurm_job_id) {
            Some(known) => known != job,
            None => self.tracker.is_behind_on(job),
        }
    }
}

fn count_tasks(jobs: &JobSet, phase: Phase) -> u64 {
    jobs.iter().filter(|job| job.phase == phase).map(Record::task_count).sum()
}

/// Moves the jobs that have left the queue to their users' histories. Returns the users of those
/// that were not seen to end.
fn move_departed_to_history(cluster: &Cluster, last: &JobSet, now: &JobSet) -> Vec<UserName> {
    let departed = last.iter().filter(|job| now.with_slurm_id(job.slurm_job_id).is_none());
    let mut ended: HashMap<UserName, Vec<&Record>> = HashMap::new();
    let mut users_with_unseen_ends = Vec::new();

    for job in departed {
        let user = UserName::new(job.brief().user);
        if job.is_active() {
            users_with_unseen_ends.push(user);
        } else {
            ended.entry(user).or_default().push(job);
        }
    }

    for (user, records) in ended {
        cluster.history.amend(&user, records.into_iter().map(Record::unpack));
    }
    users_with_unseen_ends
}
