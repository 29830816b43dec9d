//! The SQL of the locks on files.

use hpc_portal_shared::timestamp::Timestamp;
use sqlx::AnyPool;

/// One writer's claim on one file.
pub struct Claim {
    pub path_hash: String,
    /// A random id that tells this writer from all others.
    pub holder: String,
}

/// Takes the lock if no one has it, or if it expired before `now`. Returns whether it did.
pub async fn try_lock(
    db: &AnyPool,
    claim: &Claim,
    now: Timestamp,
    expires_at: Timestamp,
) -> sqlx::Result<bool> {
    let outcome = sqlx::query(
        "INSERT INTO file_locks (path_hash, holder, expires_at) VALUES ($1, $2, $3)
         ON CONFLICT (path_hash)
         DO UPDATE SET holder = $2, expires_at = $3 WHERE file_locks.expires_at < $4",
    )
    .bind(&claim.path_hash)
    .bind(&claim.holder)
    .bind(expires_at.0)
    .bind(now.0)
    .execute(db)
    .await?;

    Ok(outcome.rows_affected() == 1)
}

pub async fn renew_lock(db: &AnyPool, claim: &Claim, expires_at: Timestamp) -> sqlx::Result<()> {
    sqlx::query("UPDATE file_locks SET expires_at = $1 WHERE path_hash = $2 AND holder = $3")
        .bind(expires_at.0)
        .bind(&claim.path_hash)
        .bind(&claim.holder)
        .execute(db)
        .await?;

    Ok(())
}

pub async fn unlock(db: &AnyPool, claim: &Claim) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM file_locks WHERE path_hash = $1 AND holder = $2")
        .bind(&claim.path_hash)
        .bind(&claim.holder)
        .execute(db)
        .await?;

    Ok(())
}
