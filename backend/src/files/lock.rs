//! Lets one writer at a time compare a file's version and replace it, across replicas.

use std::{convert::Infallible, time::Duration};

use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::{clock, secret};
use sqlx::AnyPool;
use tokio::time::{Instant, sleep};

use crate::failure::Failure;

/// Rewriting a large file can outlast a lock, so its holder renews it this often.
const RENEWAL: Duration = Duration::from_secs(10);
/// A portal that is killed leaves its lock behind for this long.
const EXPIRY_SECONDS: i64 = 45;
const LONGEST_WAIT: Duration = Duration::from_secs(50);
const PAUSE: Duration = Duration::from_millis(40);

/// `path` must have its links resolved. Systems share locks, because they may share a file system.
pub(super) async fn holding<T>(
    db: &AnyPool,
    path: &str,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let path_hash = secret::hash(path);
    let holder = secret::id();

    let began = Instant::now();
    while !try_to_take(db, &path_hash, &holder).await? {
        if began.elapsed() > LONGEST_WAIT {
            let message = "Others are writing this file, so it was not changed. Try again.";
            return Err(Failure::new(ErrorCode::FilesUnavailable, message));
        }
        sleep(PAUSE).await;
    }

    // Each SFTP call has a time-out, so the work ends.
    let outcome = tokio::select! {
        outcome = work => outcome,
        never = keep_renewing(db, &path_hash, &holder) => match never {},
    };

    let release = sqlx::query("DELETE FROM file_locks WHERE path_hash = $1 AND holder = $2");
    if let Err(cause) = release.bind(&path_hash).bind(&holder).execute(db).await {
        tracing::warn!(%cause, "a file's lock is left to expire");
    }
    outcome
}

async fn keep_renewing(db: &AnyPool, path_hash: &str, holder: &str) -> Infallible {
    loop {
        sleep(RENEWAL).await;

        let query = sqlx::query(
            "UPDATE file_locks SET expires_at = $1 WHERE path_hash = $2 AND holder = $3",
        );
        let query = query.bind(clock::now().0 + EXPIRY_SECONDS).bind(path_hash).bind(holder);
        if let Err(cause) = query.execute(db).await {
            tracing::warn!(%cause, "a file's lock was not renewed");
        }
    }
}

async fn try_to_take(db: &AnyPool, path_hash: &str, holder: &str) -> sqlx::Result<bool> {
    let now = clock::now().0;
    let query = sqlx::query(
        "INSERT INTO file_locks (path_hash, holder, expires_at) VALUES ($1, $2, $3)
         ON CONFLICT (path_hash) DO UPDATE SET holder = $2, expires_at = $3 WHERE file_locks.expires_at < $4",
    );

    let query = query.bind(path_hash).bind(holder).bind(now + EXPIRY_SECONDS).bind(now);
    Ok(query.execute(db).await?.rows_affected() == 1)
}
