//! Each user's connections. A server does one thing at a time, so each caller has a connection to
//! itself, and one that hangs on a file system holds up no other.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use hpc_portal_base::config::{ClusterSettings, Config};
use hpc_portal_signer::Signer;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    FileError,
    protocol::{Connection, PATIENCE},
    transport::Transport,
};

/// A new connection also picks up changes to the user's groups.
const LIFETIME: Duration = Duration::from_secs(60);
/// For one user.
const MAX_IN_A_LANE: usize = 16;
/// Transfers last longer than other calls, so one waits longer for its turn.
const TRANSFER_WAIT: Duration = Duration::from_secs(15);

/// Each has connections of its own, so that clients who are slow hold up no page and no submit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// Whatever does not wait for a client.
    Brief,
    Downloads,
    Uploads,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Own {
    /// Each with when it was made.
    idle: Mutex<Vec<(Instant, Connection)>>,
    /// For each `Lane`.
    room: [Arc<Semaphore>; 3],
    /// Held while one connects. It keeps when that last failed, so that a broken way is not tried without pause.
    connecting: tokio::sync::Mutex<Option<Instant>>,
}

impl Own {
    fn idle(&self) -> MutexGuard<'_, Vec<(Instant, Connection)>> {
        let mut idle = lock(&self.idle);
        idle.retain_mut(|(made, connection)| made.elapsed() < LIFETIME && connection.is_alive());
        idle
    }
}

pub struct Pool {
    transport: Option<Transport>,
    users: Mutex<HashMap<String, Arc<Own>>>,
    pub(super) stalled_after: Duration,
}

pub struct Lease {
    held: Option<(Instant, Connection)>,
    own: Arc<Own>,
    _room: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(config: &Config, settings: &ClusterSettings) -> Self {
        // The client's connection times out first, since it sees progress in finer steps.
        let stalled_after = 2 * config.server.timeout();
        Self { transport: Transport::of(settings), users: Mutex::default(), stalled_after }
    }

    pub fn close_old_sessions(&self) {
        lock(&self.users).retain(|_, own| {
            let has_just_failed = own
                .connecting
                .try_lock()
                .is_ok_and(|failed| failed.is_some_and(|it| it.elapsed() < PATIENCE));
            !own.idle().is_empty() || Arc::strong_count(own) > 1 || has_just_failed
        });
    }

    pub(super) async fn lease(
        &self,
        signer: &Signer,
        user: &str,
        lane: Lane,
    ) -> Result<Lease, FileError> {
        let transport = self.transport.as_ref().ok_or(FileError::NotConfigured)?;
        let new = || {
            Arc::new(Own {
                idle: Mutex::default(),
                room: std::array::from_fn(|_| Arc::new(Semaphore::new(MAX_IN_A_LANE))),
                connecting: None.into(),
            })
        };
        let own = lock(&self.users).entry(user.to_owned()).or_insert_with(new).clone();
        let wait = if lane == Lane::Brief { PATIENCE } else { TRANSFER_WAIT };
        let room =
            tokio::time::timeout(wait, own.room[lane as usize].clone().acquire_owned()).await;
        let _room = room.ok().and_then(Result::ok).ok_or(FileError::Busy)?;
        let mut held = own.idle().pop();
        if held.is_none() {
            let mut failed = own.connecting.lock().await;
            held = own.idle().pop();
            if held.is_none() && failed.is_none_or(|it| it.elapsed() > PATIENCE) {
                let made = transport
                    .connect(signer, user)
                    .await
                    .inspect_err(|cause| tracing::warn!(user, "no SFTP session: {cause:#}"));
                if let Some(error) = made
                    .as_ref()
                    .err()
                    .and_then(|cause| cause.downcast_ref::<hpc_portal_slurm::Error>())
                {
                    return Err(FileError::NotSigned(error.clone()));
                }
                *failed = made.is_err().then(Instant::now);
                held = made.ok().map(|connection| (Instant::now(), connection));
            }
        }
        held.map(|held| Lease { held: Some(held), own, _room }).ok_or(FileError::Unavailable)
    }
}

impl std::ops::Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.held.as_ref().expect("held until the drop").1
    }
}

impl std::ops::DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.held.as_mut().expect("held until the drop").1
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.patience = PATIENCE;
        lock(&self.own.idle)
            .extend(self.held.take().filter(|(_, connection)| connection.is_clean()));
    }
}
