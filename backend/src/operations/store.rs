//! What readiness and the metrics ask the database.

use std::time::Duration;

use sqlx::AnyPool;
use tokio::time::timeout;

use crate::content::revisions;

/// A database that takes longer than this counts as down.
const DATABASE_TIMEOUT: Duration = Duration::from_secs(3);

/// The work that waits in the database.
pub struct Backlog {
    pub outbox_messages: i64,
    pub submissions_in_doubt: i64,
}

/// Whether the database answers a query in time.
pub async fn is_up(db: &AnyPool) -> bool {
    let read = async { revisions::generation(&mut *db.acquire().await?).await };
    matches!(timeout(DATABASE_TIMEOUT, read).await, Ok(Ok(_)))
}

/// The backlog, or `None` if the database does not answer in time.
pub async fn backlog(db: &AnyPool) -> Option<Backlog> {
    let read = sqlx::query_as(
        "SELECT (SELECT COUNT(*) FROM outbox),
             (SELECT COUNT(*) FROM submissions WHERE state = 'unknown')",
    )
    .fetch_one(db);

    let answer = timeout(DATABASE_TIMEOUT, read).await.ok()?;
    let (outbox_messages, submissions_in_doubt) = answer.ok()?;
    Some(Backlog { outbox_messages, submissions_in_doubt })
}
