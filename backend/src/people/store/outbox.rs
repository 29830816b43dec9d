//! The messages in the outbox that are in doubt: they may have been sent, and no sender has them.

use hpc_portal_shared::timestamp::Timestamp;
use sqlx::{AnyConnection, AnyPool};

use crate::messages::outbox::Stored;

pub async fn in_doubt(db: &AnyPool, now: Timestamp) -> sqlx::Result<Vec<Stored>> {
    sqlx::query_as(
        "SELECT * FROM outbox WHERE may_be_sent = 1 AND due <= $1 ORDER BY created_at LIMIT 100",
    )
    .bind(now.0)
    .fetch_all(db)
    .await
}

/// Makes a message wait to be sent as if it were new. Returns it, if it was in doubt.
pub async fn requeue(
    db: &mut AnyConnection,
    id: &str,
    now: Timestamp,
) -> sqlx::Result<Option<Stored>> {
    let mut requeued: Vec<Stored> = sqlx::query_as(
        "UPDATE outbox SET may_be_sent = 0, refusal = NULL, created_at = $2
         WHERE id = $1 AND may_be_sent = 1 AND due <= $2 RETURNING *",
    )
    .bind(id.replace('\0', ""))
    .bind(now.0)
    .fetch_all(db)
    .await?;

    Ok(requeued.pop())
}

/// Deletes a message and returns it, if it was in doubt.
pub async fn delete(
    db: &mut AnyConnection,
    id: &str,
    now: Timestamp,
) -> sqlx::Result<Option<Stored>> {
    let mut deleted: Vec<Stored> = sqlx::query_as(
        "DELETE FROM outbox WHERE id = $1 AND may_be_sent = 1 AND due <= $2 RETURNING *",
    )
    .bind(id.replace('\0', ""))
    .bind(now.0)
    .fetch_all(db)
    .await?;

    Ok(deleted.pop())
}
