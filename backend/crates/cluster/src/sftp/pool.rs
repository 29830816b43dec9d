//! Each user's connections. A server does one thing at a time, so each caller has a connection to
//! itself, and one that hangs on a file system holds up no other.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use hpc_portal_base::config::{ClusterSettings, Config};
use hpc_portal_shared::names::UserName;
use hpc_portal_signer::Signer;
use hpc_portal_slurm as slurm;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    FileError,
    connection::{Connection, REQUEST_TIMEOUT},
    transport::Transport,
};

/// How long a connection is used again. A new one also picks up changes to the user's groups.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(60);

/// How many connections one user may hold in one lane.
const MAX_CONNECTIONS_PER_LANE: usize = 16;

/// How long a transfer waits for its turn. Transfers last longer than other calls, so this is
/// longer.
const TRANSFER_TURN_TIMEOUT: Duration = Duration::from_secs(15);

/// The pause after a connection has failed, so that a broken way is not tried again and again.
const RECONNECT_PAUSE: Duration = REQUEST_TIMEOUT;

/// A kind of work. Each has connections of its own, so that clients who are slow hold up no page
/// and no submit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// The lane for whatever does not wait for a client.
    Brief,
    Downloads,
    Uploads,
}

pub struct Pool {
    transport: Option<Transport>,
    users: Mutex<HashMap<UserName, Arc<UserPool>>>,
    /// How long a transfer waits for its client.
    pub(super) stall_timeout: Duration,
}

impl Pool {
    pub fn new(config: &Config, settings: &ClusterSettings) -> Self {
        Self {
            transport: Transport::from_settings(settings),
            users: Mutex::default(),
            // The client's connection times out first, since it sees progress in finer steps.
            stall_timeout: 2 * config.server.timeout(),
        }
    }

    /// Closes the idle connections that are too old, and forgets the users who have none left.
    pub fn close_old_sessions(&self) {
        lock(&self.users).retain(|_, user_pool| {
            let has_just_failed = user_pool.has_just_failed();
            let has_idle_connections = !user_pool.usable_idle().is_empty();
            let is_in_use = Arc::strong_count(user_pool) > 1;

            has_idle_connections || is_in_use || has_just_failed
        });
    }

    pub(super) async fn lease(
        &self,
        signer: &Signer,
        user: &UserName,
        lane: Lane,
    ) -> Result<Lease, FileError> {
        let transport = self.transport.as_ref().ok_or(FileError::NotConfigured)?;
        let user_pool = lock(&self.users).entry(user.clone()).or_default().clone();
        let turn = user_pool.wait_for_turn(lane).await?;

        let pooled = match user_pool.take_idle() {
            Some(pooled) => pooled,
            None => user_pool.connect(transport, signer, user).await?,
        };
        Ok(Lease { pooled: Some(pooled), user_pool, _turn: turn })
    }
}

struct PooledConnection {
    made_at: Instant,
    connection: Connection,
}

/// The connections of one user.
struct UserPool {
    idle: Mutex<Vec<PooledConnection>>,
    /// The free turns in each `Lane`.
    turns: [Arc<Semaphore>; 3],
    /// When connecting last failed. The lock is held while a connection is made.
    failed_at: tokio::sync::Mutex<Option<Instant>>,
}

impl Default for UserPool {
    fn default() -> Self {
        Self {
            idle: Mutex::default(),
            turns: std::array::from_fn(|_| Arc::new(Semaphore::new(MAX_CONNECTIONS_PER_LANE))),
            failed_at: tokio::sync::Mutex::default(),
        }
    }
}

impl UserPool {
    /// The idle connections, after those that are too old or have ended are closed.
    fn usable_idle(&self) -> MutexGuard<'_, Vec<PooledConnection>> {
        let mut idle = lock(&self.idle);
        idle.retain_mut(|pooled| {
            pooled.made_at.elapsed() < CONNECTION_LIFETIME && pooled.connection.is_alive()
        });
        idle
    }

    fn take_idle(&self) -> Option<PooledConnection> {
        self.usable_idle().pop()
    }

    fn has_just_failed(&self) -> bool {
        self.failed_at.try_lock().is_ok_and(|failed_at| is_recent_failure(*failed_at))
    }

    async fn wait_for_turn(&self, lane: Lane) -> Result<OwnedSemaphorePermit, FileError> {
        let timeout = if lane == Lane::Brief { REQUEST_TIMEOUT } else { TRANSFER_TURN_TIMEOUT };
        let turns = self.turns[lane as usize].clone();

        match tokio::time::timeout(timeout, turns.acquire_owned()).await {
            Ok(Ok(turn)) => Ok(turn),
            _ => Err(FileError::Busy),
        }
    }

    /// Makes a connection, unless one has become idle while another caller was connecting.
    async fn connect(
        &self,
        transport: &Transport,
        signer: &Signer,
        user: &UserName,
    ) -> Result<PooledConnection, FileError> {
        let mut failed_at = self.failed_at.lock().await;
        if let Some(pooled) = self.take_idle() {
            return Ok(pooled);
        }
        if is_recent_failure(*failed_at) {
            return Err(FileError::Unavailable);
        }

        match transport.connect(signer, user).await {
            Ok(connection) => {
                *failed_at = None;
                Ok(PooledConnection { made_at: Instant::now(), connection })
            }
            Err(cause) => {
                tracing::warn!(user = user.as_str(), "no SFTP session: {cause:#}");
                if let Some(error) = cause.downcast_ref::<slurm::Error>() {
                    return Err(FileError::NotSigned(error.clone()));
                }

                *failed_at = Some(Instant::now());
                Err(FileError::Unavailable)
            }
        }
    }
}

fn is_recent_failure(failed_at: Option<Instant>) -> bool {
    failed_at.is_some_and(|time| time.elapsed() < RECONNECT_PAUSE)
}

/// A connection that one caller has to itself. If it is clean, it returns to the pool when dropped.
pub struct Lease {
    pooled: Option<PooledConnection>,
    user_pool: Arc<UserPool>,
    _turn: OwnedSemaphorePermit,
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.pooled.as_ref().expect("held until the drop").connection
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.pooled.as_mut().expect("held until the drop").connection
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(mut pooled) = self.pooled.take()
            && pooled.connection.is_clean()
        {
            pooled.connection.timeout = REQUEST_TIMEOUT;
            lock(&self.user_pool.idle).push(pooled);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
