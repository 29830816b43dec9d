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
    Cluster, Snapshot,
    pace::REST_PER_WORK,
    queue_reader::QueueReader,
    snapshot::{Freshness, OVERDUE_MARGIN},
    timeout::PAGE_TIMEOUT,
};

/// A queue that is read in this time is published together with the nodes.
const QUEUE_READ_WAIT: Duration = Duration::from_secs(3);

impl Cluster {
    /// Polls for as long as the process lives. Returns after the first poll, or when that is slow.
    pub async fn start_polling(self: &Arc<Self>, tasks: &Tasks) {
        let system = &self.system;
        let mut published = self.snapshot.subscribe();
        tasks.spawn(format!("poller/{system}"), self.clone(), Self::poll_for_ever);
        tokio::time::timeout(PAGE_TIMEOUT, published.changed()).await.ok();

        tasks.spawn(format!("accounting/{system}"), self.clone(), Self::watch_accounting);
        tasks.spawn(format!("controller/{system}"), self.clone(), Self::watch_controller);
    }

    pub(super) fn poll_interval(&self) -> Duration {
        Duration::from_secs(self.settings.poll_seconds.get().into())
    }

    /// A stream with one item at once, then one after each poll, and some while a poll hangs.
    pub fn polls(&self) -> impl Stream<Item = ()> + use<> {
        let mut published = self.snapshot.subscribe();
        published.mark_changed();

        stream::unfold(published, |mut published| async move {
            tokio::time::timeout(OVERDUE_MARGIN, published.changed()).await.ok();
            Some(((), published))
        })
    }

    /// Changes the snapshot. Pages see the change at once, and streams at the end of the poll.
    pub(super) fn update_snapshot(&self, change: impl FnOnce(&mut Snapshot)) {
        self.snapshot.send_if_modified(|snapshot| {
            change(Arc::make_mut(snapshot));
            false
        });
    }

    async fn poll_for_ever(self: Arc<Self>) {
        let reader = Arc::new(Mutex::new(QueueReader::default()));

        for poll_number in 0.. {
            let rest = self.poll(poll_number, &reader).await.unwrap_or_else(|error| {
                self.note_failure(error);
                self.poll_interval()
            });

            // This wakes the streams.
            self.snapshot.send_modify(|_| {});

            self.sftp.close_old_sessions();
            tokio::time::sleep(rest).await;
        }
    }

    /// Polls once, and returns how long to rest.
    async fn poll(
        self: &Arc<Self>,
        poll_number: u64,
        reader: &Arc<Mutex<QueueReader>>,
    ) -> Result<Duration, slurm::Error> {
        let began = Instant::now();
        let layout = self.read_layout(poll_number).await?;
        let layout_time = began.elapsed();
        let mut rest = layout_time * REST_PER_WORK;

        let between_polls = self.poll_interval().max(layout_time + rest);
        let queue_read = self.begin_queue_read(reader, layout.has_busy_nodes(), between_polls);
        if let Some(task) = queue_read
            && let Ok(outcome) = tokio::time::timeout(QUEUE_READ_WAIT, task).await
        {
            // A panic in the read is the poller's own, so that it is counted.
            let queue_rest = outcome.expect("the queue's reader does not panic");

            // Waiting a little longer saves the queue from missing a whole turn.
            rest = rest.max(queue_rest.min(self.poll_interval() * 2));
        }

        // The interval is from the start of one poll to the start of the next.
        rest = rest.max(self.poll_interval().saturating_sub(began.elapsed()));

        if self.snapshot().layout_read.failure.is_some() {
            tracing::info!(system = self.system.as_str(), "Slurm answers again");
        }

        self.update_snapshot(|snapshot| {
            layout.write_to(snapshot);
            snapshot.checked_at = Some(clock::now());
            snapshot.layout_read = Freshness::current_for(rest + layout_time * 2);
        });
        Ok(rest)
    }

    /// Starts a task that reads the queue and gives the length of its rest. None is started while
    /// the last read is under way or resting.
    fn begin_queue_read(
        self: &Arc<Self>,
        reader: &Arc<Mutex<QueueReader>>,
        has_busy_nodes: bool,
        between_polls: Duration,
    ) -> Option<JoinHandle<Duration>> {
        let mut reader = reader.clone().try_lock_owned().ok()?;
        if !reader.is_rested() {
            return None;
        }

        let cluster = self.clone();
        let read = async move { reader.poll(&cluster, has_busy_nodes, between_polls).await };
        Some(tokio::spawn(read))
    }

    fn note_failure(&self, error: slurm::Error) {
        if self.snapshot().layout_read.is_new_failure(&error) {
            tracing::warn!(system = self.system.as_str(), ?error, "cannot read from Slurm");
        }

        self.update_snapshot(|snapshot| {
            snapshot.layout_read.failure = Some(error);
            snapshot.unbroken_since = None;
        });
    }
}
