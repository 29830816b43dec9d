//! How long a page waits for Slurm.

use std::time::Duration;

use hpc_portal_slurm as slurm;

/// How long a page waits for Slurm before it goes on without the answer.
pub(super) const PAGE_TIMEOUT: Duration = Duration::from_secs(4);

/// Gives up a read that a page cannot wait for. It is for reads only: a write must be seen through.
pub async fn briefly<T>(
    read: impl Future<Output = Result<T, slurm::Error>>,
) -> Result<T, slurm::Error> {
    within(PAGE_TIMEOUT, read).await
}

/// Gives up a read after `timeout`.
pub async fn within<T>(
    timeout: Duration,
    read: impl Future<Output = Result<T, slurm::Error>>,
) -> Result<T, slurm::Error> {
    match tokio::time::timeout(timeout, read).await {
        Ok(outcome) => outcome,
        Err(_) => Err(slurm::Error::NoAnswer { detail: "a page could not wait longer".to_owned() }),
    }
}
