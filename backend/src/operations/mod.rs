//! What those who run the portal watch: request logs, metrics and probes.

mod metrics;
pub mod requests;

use std::time::Duration;

use axum::{Router, extract::State, http::StatusCode, routing::get};
pub use metrics::Metrics;

use crate::{app::App, content::revisions};

const PATIENCE: Duration = Duration::from_secs(3);

/// These answer without the database.
pub fn router() -> Router<App> {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics::show))
}

/// Slurm does not count: the pages are of most use while it is down.
async fn ready(State(app): State<App>) -> (StatusCode, &'static str) {
    match tokio::time::timeout(PATIENCE, async {
        revisions::generation(&mut *app.db.acquire().await?).await
    })
    .await
    {
        _ if app.stopping.is_cancelled() => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        Ok(Ok(_)) => (StatusCode::OK, "ready\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}
