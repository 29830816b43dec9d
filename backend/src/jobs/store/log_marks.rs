//! The stored marks of shared output files.

use sqlx::AnyPool;

#[derive(sqlx_macros::FromRow)]
pub struct MarkRow {
    pub slurm_job_id: i64,
    pub seen_at: i64,
    pub modified_at: i64,
    pub size: i64,
    pub digest: String,
}

/// The marks of one file, the oldest first.
pub async fn of_file(db: &AnyPool, file_key: &str) -> sqlx::Result<Vec<MarkRow>> {
    sqlx::query_as(
        "SELECT slurm_job_id, seen_at, modified_at, size, digest FROM log_marks
         WHERE file = $1 ORDER BY seen_at, size",
    )
    .bind(file_key)
    .fetch_all(db)
    .await
}

pub async fn insert(db: &AnyPool, file_key: &str, mark: &MarkRow) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO log_marks (file, slurm_job_id, seen_at, modified_at, size, digest)
         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
    )
    .bind(file_key)
    .bind(mark.slurm_job_id)
    .bind(mark.seen_at)
    .bind(mark.modified_at)
    .bind(mark.size)
    .bind(&mark.digest)
    .execute(db)
    .await?;

    Ok(())
}
