//! Lets one writer at a time compare a file's version and replace it, across replicas.

use std::{convert::Infallible, time::Duration};

use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::{clock, secret};
use sqlx::AnyPool;
use tokio::time::{Instant, sleep};

use super::store::{self, Claim};
use crate::failure::Failure;

/// Rewriting a large file can outlast a lock, so its holder renews it this often.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(10);
/// A portal that is killed leaves its lock behind for this long.
const EXPIRY_SECONDS: i64 = 45;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(50);
const RETRY_INTERVAL: Duration = Duration::from_millis(40);

/// Does `work` while holding the lock on `path`, which must have its links resolved.
///
/// Systems share locks, because they may share a file system.
pub async fn with_lock<T>(
    db: &AnyPool,
    path: &str,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let claim = Claim { path_hash: secret::hash(path), holder: secret::id() };
    acquire(db, &claim).await?;

    // Each SFTP call has a time-out, so the work ends.
    let outcome = tokio::select! {
        outcome = work => outcome,
        never = keep_renewing(db, &claim) => match never {},
    };

    if let Err(cause) = store::unlock(db, &claim).await {
        tracing::warn!(%cause, "a file's lock is left to expire");
    }
    outcome
}

async fn acquire(db: &AnyPool, claim: &Claim) -> Result<(), Failure> {
    let began = Instant::now();

    loop {
        let now = clock::now();
        if store::try_lock(db, claim, now, now.plus(EXPIRY_SECONDS)).await? {
            return Ok(());
        }

        if began.elapsed() > ACQUIRE_TIMEOUT {
            let message = "Others are writing this file, so it was not changed. Try again.";
            return Err(Failure::new(ErrorCode::FilesUnavailable, message));
        }
        sleep(RETRY_INTERVAL).await;
    }
}

async fn keep_renewing(db: &AnyPool, claim: &Claim) -> Infallible {
    loop {
        sleep(RENEWAL_INTERVAL).await;

        let expires_at = clock::now().plus(EXPIRY_SECONDS);
        if let Err(cause) = store::renew_lock(db, claim, expires_at).await {
            tracing::warn!(%cause, "a file's lock was not renewed");
        }
    }
}
