//! The one reader of a cluster's whole queue.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use hpc_portal_slurm as slurm;

use super::{Cluster, PATIENCE, Snapshot, snapshot};
use crate::clock;

/// Resting four times as long as a poll took keeps slurmrestd busy a fifth of the time at most.
const REST_PER_WORK: u32 = 4;
const SLACK: Duration = Duration::from_secs(10);

impl Cluster {
    /// Polls for as long as the process lives. Returns after the first poll, or when that is slow.
    pub async fn start_polling(self: &Arc<Self>) {
        let (cluster, mut published) = (self.clone(), self.snapshot.subscribe());
        tokio::spawn(async move {
            loop {
                let rest = cluster.poll().await;
                cluster.sftp.close_old_sessions();
                tokio::time::sleep(rest).await;
            }
        });
        tokio::time::timeout(PATIENCE, published.changed()).await.ok();
    }

    /// Returns how long to rest.
    async fn poll(&self) -> Duration {
        let (began, last) = (Instant::now(), self.snapshot());
        let interval = Duration::from_secs(self.settings.poll_seconds.get().into());
        match self.read().await {
            Ok(fresh) => {
                let rest = interval.max(began.elapsed() * REST_PER_WORK);
                let due = i64::try_from((rest + began.elapsed() * 2 + SLACK).as_secs())
                    .unwrap_or(i64::MAX);
                if last.failure.is_some() {
                    tracing::info!(system = self.system, "Slurm answers again");
                }
                self.snapshot.send_replace(Arc::new(Snapshot {
                    current_until: clock::now().plus(due),
                    ..fresh
                }));
                self.sightings.forget_before(began);
                rest
            }
            Err(error) => {
                let failure = Some(error.to_string());
                if last.failure != failure {
                    tracing::warn!(system = self.system, ?error, "cannot read from Slurm");
                }
                self.snapshot
                    .send_replace(Arc::new(Snapshot { failure, ..Snapshot::clone(&last) }));
                interval
            }
        }
    }

    async fn read(&self) -> Result<Snapshot, slurm::Error> {
        let session = self.observer().await?;
        let (nodes, partitions, jobs) =
            (session.nodes().await?, session.partitions().await?, session.jobs().await?);
        Ok(Snapshot {
            load: snapshot::load(&nodes, &jobs),
            jobs: Arc::new(jobs),
            nodes: Arc::new(nodes),
            partitions: Arc::new(partitions),
            reservations: Arc::new(session.reservations().await?),
            version: Some(session.version()),
            checked_at: Some(clock::now()),
            ..Snapshot::default()
        })
    }
}
