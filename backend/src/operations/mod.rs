//! What those who run the portal watch: request logs, metrics and probes.

mod metrics;
pub mod requests;

use std::time::Duration;

use axum::{Router, extract::State, http::StatusCode, routing::get};
use hpc_portal_base::tasks::Tasks;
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
async fn ready(State(app): State<App>) -> (StatusCode, String) {
    let read = async { revisions::generation(&mut *app.db.acquire().await?).await };

    let fault = match tokio::time::timeout(PATIENCE, read).await {
        _ if app.stopping.is_cancelled() => "stopping\n",
        Ok(Ok(_)) => return readiness_of(&app.tasks),
        _ => "the database does not answer\n",
    };
    (StatusCode::SERVICE_UNAVAILABLE, fault.to_owned())
}

/// The verdict, then a line for each task that has panicked.
fn readiness_of(tasks: &Tasks) -> (StatusCode, String) {
    let records = tasks.records();
    let restarted = records.iter().filter(|(_, record)| record.restarts > 0);
    let lines: String = restarted
        .map(|(name, record)| format!("restarts of {name}: {}\n", record.restarts))
        .collect();

    match records.iter().find(|(_, record)| record.keeps_failing()) {
        Some((name, _)) => {
            (StatusCode::SERVICE_UNAVAILABLE, format!("the task {name} keeps failing\n{lines}"))
        }
        None => (StatusCode::OK, format!("ready\n{lines}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_keeps_failing_ends_readiness() {
        let tasks = Tasks::default();
        tasks.spawn("steady", (), |()| std::future::pending());
        assert_eq!(readiness_of(&tasks), (StatusCode::OK, "ready\n".to_owned()));

        let (started, mut starts) = tokio::sync::mpsc::channel(1);
        tasks.spawn("broken", started, async |started| {
            let (fail, failing) = tokio::sync::oneshot::channel::<()>();
            started.send(fail).await.unwrap();
            failing.await.unwrap();
        });

        let mut seen = Vec::new();
        for _ in 0..4 {
            let _fails_when_dropped = starts.recv().await.unwrap();
            let (status, text) = readiness_of(&tasks);
            seen.push(format!("{} {text}", status.as_u16()));
        }
        assert_eq!(seen[1], "200 ready\nrestarts of broken: 1\n");
        assert_eq!(seen[3], "503 the task broken keeps failing\nrestarts of broken: 3\n");
    }
}
