//! Work on a long answer from Slurm, kept off the async threads.

use hpc_portal_slurm as slurm;
use tokio::task::JoinError;

pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, slurm::Error> {
    tokio::task::spawn_blocking(work).await.map_err(task_failure)
}

/// The error for an answer whose task panicked or was cancelled.
pub(super) fn task_failure(cause: JoinError) -> slurm::Error {
    slurm::Error::Unreadable { detail: cause.to_string() }
}
