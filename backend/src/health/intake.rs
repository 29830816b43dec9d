//! Probes' reports are written many at a time: a commit for each costs more than all else together.

use std::{sync::Arc, time::Duration};

use hpc_portal_base::tasks::Tasks;
use sqlx::AnyPool;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::reports::{self, NewReport};
use crate::failure::Failure;

const PAUSE_BETWEEN_BATCHES: Duration = Duration::from_millis(200);
const MAX_REPORTS_PER_BATCH: usize = 500;

/// A report, and the channel on which its sender waits to hear whether it was stored.
type QueuedReport = (NewReport, oneshot::Sender<Result<(), Failure>>);

pub struct Intake {
    queue: mpsc::Sender<QueuedReport>,
}

impl Intake {
    pub fn start(tasks: &Tasks, db: AnyPool) -> Self {
        let (queue, receiver) = mpsc::channel(MAX_REPORTS_PER_BATCH);
        let receiver = Arc::new(Mutex::new(receiver));

        tasks.spawn("probe-reports", receiver, move |receiver| write_batches(db.clone(), receiver));
        Self { queue }
    }

    /// Queues a report, and returns once it is committed.
    pub(super) async fn save(&self, report: NewReport) -> Result<(), Failure> {
        let (reply, outcome) = oneshot::channel();

        self.queue.send((report, reply)).await.ok();
        outcome.await.map_err(|cause| Failure::internal(&cause))?
    }
}

async fn write_batches(db: AnyPool, receiver: Arc<Mutex<mpsc::Receiver<QueuedReport>>>) {
    let mut receiver = receiver.lock().await;
    let mut queued = Vec::new();

    while receiver.recv_many(&mut queued, MAX_REPORTS_PER_BATCH).await > 0 {
        let (batch, replies): (Vec<NewReport>, Vec<_>) = queued.drain(..).unzip();

        let outcome = reports::save_probed(&db, batch).await.map_err(Failure::from);
        for reply in replies {
            reply.send(outcome.clone()).ok();
        }

        tokio::time::sleep(PAUSE_BETWEEN_BATCHES).await;
    }
}
