//! Probes' reports are written many at a time: a commit for each costs more than all else together.

use std::time::Duration;

use hpc_portal_formats::hardware::Inventory;
use sqlx::AnyPool;
use tokio::sync::{mpsc, oneshot};

use super::reports::{self, Arrival};
use crate::web::AppError;

const PAUSE: Duration = Duration::from_millis(200);
const MOST_AT_ONCE: usize = 500;

type Waiting = (Arrival, oneshot::Sender<Result<(), AppError>>);

pub struct Intake(mpsc::Sender<Waiting>);

impl Intake {
    pub fn start(db: AnyPool) -> Self {
        let (queue, mut arrivals) = mpsc::channel::<Waiting>(MOST_AT_ONCE);
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while arrivals.recv_many(&mut waiting, MOST_AT_ONCE).await > 0 {
                let (batch, senders): (Vec<Arrival>, Vec<_>) = waiting.drain(..).unzip();
                let outcome = reports::save_probed(&db, batch).await.map_err(AppError::from);
                senders.into_iter().for_each(|sender| drop(sender.send(outcome.clone())));
                tokio::time::sleep(PAUSE).await;
            }
        });
        Self(queue)
    }

    /// Returns once the report is committed.
    pub async fn save(
        &self,
        system: String,
        node: String,
        inventory: Inventory,
    ) -> Result<(), AppError> {
        let (sender, outcome) = oneshot::channel();
        self.0.send((((system, node), inventory), sender)).await.ok();
        outcome.await.map_err(|cause| AppError::internal(&cause))?
    }
}
