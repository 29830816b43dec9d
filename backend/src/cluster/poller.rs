//! The one reader of a cluster's whole queue.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{Stream, stream};
use hpc_portal_shared::{cluster::Partition, job::Job};
use hpc_portal_slurm::{self as slurm, Session};

use super::{
    Cluster, JobSet, PATIENCE, Snapshot, briefly,
    changes::{Tracker, off_thread},
    snapshot,
};
use crate::clock::{self, DAY};

/// With the rest after a whole read, this keeps slurmrestd busy less than a fifth of the time.
const REST_PER_WORK: u32 = 6;
const SLACK: Duration = Duration::from_secs(10);

impl Cluster {
    /// Polls for as long as the process lives. Returns after the first poll, or when that is slow.
    pub async fn start_polling(self: &Arc<Self>) {
        let (cluster, mut published) = (self.clone(), self.snapshot.subscribe());
        tokio::spawn(async move {
            let mut tracker = Tracker::default();
            loop {
                let rest = cluster.poll(&mut tracker).await;
                cluster.sftp.close_old_sessions();
                tokio::time::sleep(rest).await;
            }
        });
        tokio::time::timeout(PATIENCE, published.changed()).await.ok();
        tokio::spawn(self.clone().watch_accounting());
    }

    pub(super) fn interval(&self) -> Duration {
        Duration::from_secs(self.settings.poll_seconds.get().into())
    }

    /// One item at once, then one after each poll, and some while a poll hangs.
    pub fn polls(&self) -> impl Stream<Item = ()> + use<> {
        let mut published = self.snapshot.subscribe();
        published.mark_changed();
        stream::unfold(published, |mut published| async move {
            tokio::time::timeout(SLACK, published.changed()).await.ok();
            Some(((), published))
        })
    }

    /// Returns how long to rest.
    async fn poll(self: &Arc<Self>, tracker: &mut Tracker) -> Duration {
        let (began, last) = (Instant::now(), self.snapshot());
        match self.read(tracker, &last).await {
            Ok(fresh) => {
                let rest = self
                    .interval()
                    .max(began.elapsed().saturating_sub(tracker.prepaid) * REST_PER_WORK);
                // The next poll may be one that reads the whole of a long queue, at 1 ms for each job.
                let slowest =
                    began.elapsed().max(Duration::from_millis(fresh.jobs.records().len() as u64));
                let due = i64::try_from((rest + slowest * 2 + SLACK).as_secs()).unwrap_or(i64::MAX);
                if last.failure.is_some() {
                    tracing::info!(system = self.system, "Slurm answers again");
                }
                let fresh = Snapshot { current_until: clock::now().plus(due), ..fresh };
                self.snapshot.send_replace(Arc::new(fresh));
                // It may be the last to hold a long queue.
                tokio::task::spawn_blocking(move || drop(last));
                // A user's own list can be one pause older than this poll.
                let lag = if self.keeps_jobs_private() { self.interval() } else { Duration::ZERO };
                self.sightings.forget_before(began.checked_sub(lag).unwrap_or(began));
                rest
            }
            Err(error) => {
                let failure = Some(error.to_string());
                if last.failure != failure {
                    tracing::warn!(system = self.system, ?error, "cannot read from Slurm");
                }
                *tracker = Tracker::default();
                self.snapshot
                    .send_replace(Arc::new(Snapshot { failure, ..Snapshot::clone(&last) }));
                self.interval()
            }
        }
    }

    /// Moves the jobs that have left the queue to their users' histories. Returns the users of
    /// those that were not seen to end.
    fn file_departed(&self, last: &JobSet, now: &JobSet) -> Vec<String> {
        let (mut ended, mut unseen) = (HashMap::<&str, Vec<&Job>>::new(), Vec::new());
        for job in last.iter().filter(|job| now.with_slurm_id(job.slurm_job_id).is_none()) {
            match job.is_active() {
                true => unseen.push(job.user.clone()),
                false => ended.entry(&job.user).or_default().push(job),
            }
        }
        ended.iter().for_each(|(user, jobs)| self.history.amend(user, jobs));
        unseen
    }

    /// Slurm 24.11 cannot list them without slurmdbd. The queue must go on.
    async fn read_partitions(&self, session: &Session<'_>, last: &Snapshot) -> Arc<Vec<Partition>> {
        let read = match last.partitions.is_empty() {
            _ if self.is_accounting_down() => return last.partitions.clone(),
            true => session.partitions().await,
            false => briefly(session.partitions()).await,
        };
        read.inspect_err(|error| {
            tracing::warn!(system = self.system, ?error, "cannot read the partitions")
        })
        .map_or_else(|_| last.partitions.clone(), Arc::new)
    }

    async fn read(
        self: &Arc<Self>,
        tracker: &mut Tracker,
        last: &Snapshot,
    ) -> Result<Snapshot, slurm::Error> {
        let (session, now) = (self.observer().await?, clock::now());
        let (nodes, partitions) =
            (session.nodes().await?, self.read_partitions(&session, last).await);
        let seen = self.sightings.jobs();
        let differing = seen.values().filter(|seen| {
            last.jobs.with_slurm_id(seen.slurm_job_id).is_some_and(|known| known != *seen)
        });
        let jobs = tracker
            .read(&session, &last.jobs, differing.map(|job| job.slurm_job_id).collect())
            .await?;

        // The signs of PrivateData: no jobs are listed, and yet there are some.
        let is_blind = jobs.records().is_empty()
            && (last.blind_polls > 1
                || !seen.is_empty()
                || nodes.iter().any(|node| node.used_cores > 0)
                || session.job_states().await?.is_some_and(|all| !all.is_empty()));
        let blind_polls = if is_blind { last.blind_polls.saturating_add(1) } else { 0 };
        let (cluster, before) = (self.clone(), last.jobs.clone());
        let (load, unseen, nodes, jobs) = off_thread(move || {
            let counted =
                Some(&*jobs).filter(|_| blind_polls < 2 && !cluster.settings.private_data);
            (snapshot::load(&nodes, counted), cluster.file_departed(&before, &jobs), nodes, jobs)
        })
        .await?;
        let mut unseen_ends = last.unseen_ends.clone();
        unseen_ends.retain(|_, end| *end > now.plus(-DAY));
        unseen_ends.extend(unseen.into_iter().map(|user| (user, now)));
        Ok(Snapshot {
            load,
            jobs,
            nodes: Arc::new(nodes),
            partitions,
            reservations: Arc::new(session.reservations().await?),
            version: Some(session.version()),
            checked_at: Some(clock::now()),
            blind_polls,
            unseen_ends,
            unbroken_since: if last.failure.is_none() && last.checked_at.is_some() {
                last.unbroken_since
            } else {
                now
            },
            ..Snapshot::default()
        })
    }
}
