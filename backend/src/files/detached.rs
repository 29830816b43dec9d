//! Changes that go on when the client leaves, so that a closed tab does not stop one half way.

use futures_util::FutureExt;

use crate::failure::Failure;

/// Runs a change as a task of its own, and waits for it.
pub async fn run<T: Send + 'static>(
    change: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    tokio::spawn(change.boxed()).await.map_err(|cause| Failure::internal(&cause))?
}
