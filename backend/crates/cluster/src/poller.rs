//! The one reader of a cluster. The queue is read in a task of its own, so that a long one holds up
//! nothing else.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{Stream, stream};
use hpc_portal_base::{clock, tasks::Tasks};
use hpc_portal_slurm as slurm;
use tokio::{sync::Mutex, task::JoinHandle};

use crate::{
    Cluster, PATIENCE, Snapshot,
    queue_reader::QueueReader,
    snapshot::{Freshness, SLACK},
};

/// So each kind of read keeps slurmrestd busy a seventh of the time at most.
pub(super) const REST_PER_WORK: u32 = 6;
/// A queue that is read in this time is published together with the nodes.
const WAIT_FOR_QUEUE: Duration = Duration::from_secs(3);

impl Cluster {
    /// Polls for as long as the process lives. Returns after the first poll, or when that is slow.
    pub async fn start_polling(self: &Arc<Self>, tasks: &Tasks) {
        let system = &self.system;
        let mut published = self.snapshot.subscribe();
        tasks.spawn(format!("poller/{system}"), self.clone(), Self::poll_for_ever);
        tokio::time::timeout(PATIENCE, published.changed()).await.ok();

        tasks.spawn(format!("accounting/{system}"), self.clone(), Self::watch_accounting);
        tasks.spawn(format!("controller/{system}"), self.clone(), Self::watch_controller);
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

    /// Pages see the change at once, and streams at the end of the poll.
    pub(super) fn store(&self, change: impl FnOnce(&mut Snapshot)) {
        self.snapshot.send_if_modified(|snapshot| {
            change(Arc::make_mut(snapshot));
            false
        });
    }

    async fn poll_for_ever(self: Arc<Self>) {
        let reader = Arc::new(Mutex::new(QueueReader::default()));
        for number in 0.. {
            let rest = self.poll(number, &reader).await.unwrap_or_else(|error| {
                self.note_failure(error);
                self.interval()
            });
            self.snapshot.send_modify(|_| {});

            self.sftp.close_old_sessions();
            tokio::time::sleep(rest).await;
        }
    }

    /// Returns how long to rest.
    async fn poll(
        self: &Arc<Self>,
        number: u64,
        reader: &Arc<Mutex<QueueReader>>,
    ) -> Result<Duration, slurm::Error> {
        let began = Instant::now();
        let layout = self.read_layout(number).await?;
        let took = began.elapsed();
        let mut rest = self.interval().max(took * REST_PER_WORK);

        if let Some(read) = self.begin_queue_read(reader, layout.has_busy_nodes(), rest + took)
            && let Ok(outcome) = tokio::time::timeout(WAIT_FOR_QUEUE, read).await
        {
            // A panic in the read is the poller's own, so that it is counted.
            let queue_rest = outcome.expect("the queue's reader does not panic");

            // Waiting a little longer saves the queue from missing a whole turn.
            rest = rest.max(queue_rest.min(self.interval() * 2));
        }

        if self.snapshot().layout_read.failure.is_some() {
            tracing::info!(system = self.system.as_str(), "Slurm answers again");
        }
        self.store(|snapshot| {
            layout.put_in(snapshot);
            snapshot.checked_at = Some(clock::now());
            snapshot.layout_read = Freshness::for_another(rest + took * 2);
        });
        Ok(rest)
    }

    /// `None` while the last read is under way or resting. The task gives the length of its rest.
    fn begin_queue_read(
        self: &Arc<Self>,
        reader: &Arc<Mutex<QueueReader>>,
        has_busy_nodes: bool,
        between_polls: Duration,
    ) -> Option<JoinHandle<Duration>> {
        let mut reader =
            reader.clone().try_lock_owned().ok().filter(|reader| reader.is_rested())?;
        let cluster = self.clone();
        Some(tokio::spawn(
            async move { reader.poll(&cluster, has_busy_nodes, between_polls).await },
        ))
    }

    fn note_failure(&self, error: slurm::Error) {
        if self.snapshot().layout_read.is_news(&error) {
            tracing::warn!(system = self.system.as_str(), ?error, "cannot read from Slurm");
        }
        self.store(|snapshot| {
            snapshot.layout_read.failure = Some(error);
            snapshot.unbroken_since = None;
        });
    }
}
