//! Probes' reports are written many at a time: a commit for each costs more than all else together.

use std::{sync::Arc, time::Duration};

use hpc_portal_base::tasks::Tasks;
use hpc_portal_formats::hardware::Inventory;
use sqlx::AnyPool;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::{reports, reports::Arrival};
use crate::failure::Failure;

const PAUSE: Duration = Duration::from_millis(200);
const MAX_AT_ONCE: usize = 500;

type Waiting = (Arrival, oneshot::Sender<Result<(), Failure>>);

pub struct Intake(mpsc::Sender<Waiting>);

impl Intake {
    pub fn start(tasks: &Tasks, db: AnyPool) -> Self {
        let (queue, arrivals) = mpsc::channel(MAX_AT_ONCE);
        let arrivals = Arc::new(Mutex::new(arrivals));

        tasks.spawn("probe-reports", arrivals, move |arrivals| write(db.clone(), arrivals));
        Self(queue)
    }

    /// Returns once the report is committed.
    pub async fn save(
        &self,
        system: String,
        node: String,
        inventory: Inventory,
    ) -> Result<(), Failure> {
        let (sender, outcome) = oneshot::channel();
        self.0.send((((system, node), inventory), sender)).await.ok();
        outcome.await.map_err(|cause| Failure::internal(&cause))?
    }
}

async fn write(db: AnyPool, arrivals: Arc<Mutex<mpsc::Receiver<Waiting>>>) {
    let mut arrivals = arrivals.lock().await;
    let mut waiting = Vec::new();

    while arrivals.recv_many(&mut waiting, MAX_AT_ONCE).await > 0 {
        let (batch, senders): (Vec<Arrival>, Vec<_>) = waiting.drain(..).unzip();
        let outcome = reports::save_probed(&db, batch).await.map_err(Failure::from);
        for sender in senders {
            sender.send(outcome.clone()).ok();
        }

        tokio::time::sleep(PAUSE).await;
    }
}
