//! The messages that went to the help desk lately, each known by a digest of its text.

use hpc_portal_shared::timestamp::Timestamp;
use sqlx::AnyConnection;

pub async fn delete_before(db: &mut AnyConnection, time: Timestamp) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM help_requests WHERE created_at < $1").bind(time.0).execute(db).await?;

    Ok(())
}

/// Records a message, and returns whether it is new.
pub async fn insert(
    db: &mut AnyConnection,
    digest: &str,
    person_id: &str,
    now: Timestamp,
) -> sqlx::Result<bool> {
    let inserted = sqlx::query(
        "INSERT INTO help_requests (id, person_id, created_at) VALUES ($1, $2, $3)
         ON CONFLICT DO NOTHING",
    )
    .bind(digest)
    .bind(person_id)
    .bind(now.0)
    .execute(db)
    .await?;

    Ok(inserted.rows_affected() > 0)
}

pub async fn count(db: &mut AnyConnection, person_id: &str) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT COUNT(*) FROM help_requests WHERE person_id = $1")
        .bind(person_id)
        .fetch_one(db)
        .await
}
