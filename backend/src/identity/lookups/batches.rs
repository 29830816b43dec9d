//! Each request checks its sign-in in the database, so that a sign-out holds at once on every
//! replica. Requests that wait together share one query, which begins after all of them have asked.

use std::sync::Arc;

use hpc_portal_base::tasks::Tasks;
use sqlx::AnyPool;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::store::{self, Login};
use crate::{database::CachedConnection, failure::Failure};

const MAX_BATCH_SIZE: usize = 64;

/// The queue of the task that looks sign-ins up.
pub struct Lookups(mpsc::UnboundedSender<Lookup>);

/// A request that waits to hear of its sign-in.
struct Lookup {
    secret_hash: String,
    reply: oneshot::Sender<Result<Option<Login>, Failure>>,
}

impl Lookups {
    pub fn start(tasks: &Tasks, db: AnyPool) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let queue = Arc::new(Mutex::new(receiver));

        tasks.spawn("sign-ins", queue, move |queue| answer_in_batches(db.clone(), queue));
        Self(sender)
    }

    pub async fn find(&self, secret_hash: String) -> Result<Option<Login>, Failure> {
        let (reply, outcome) = oneshot::channel();
        self.0.send(Lookup { secret_hash, reply }).ok();

        outcome.await.map_err(|cause| Failure::internal(&cause))?
    }
}

async fn answer_in_batches(db: AnyPool, queue: Arc<Mutex<mpsc::UnboundedReceiver<Lookup>>>) {
    let mut queue = queue.lock().await;
    let mut batch = Vec::new();
    let mut connection = CachedConnection::default();

    while queue.recv_many(&mut batch, MAX_BATCH_SIZE).await > 0 {
        let hashes: Vec<String> = batch.iter().map(|lookup| lookup.secret_hash.clone()).collect();
        let outcome = store::find_all(&mut connection, &db, &hashes).await.map_err(Failure::from);

        if outcome.is_err() {
            // All that wait share the failure, or each batch in turn would wait for a database that
            // is down.
            while let Ok(lookup) = queue.try_recv() {
                batch.push(lookup);
            }
        }

        for Lookup { secret_hash, reply } in batch.drain(..) {
            let answer = match &outcome {
                Ok(logins) => {
                    Ok(logins.iter().find(|login| login.secret_hash == secret_hash).cloned())
                }
                Err(failure) => Err(failure.clone()),
            };
            reply.send(answer).ok();
        }
    }
}
