//! The stored verdicts on why jobs failed, as JSON. A requeued job has one for each of its runs.

use hpc_portal_base::clock;
use hpc_portal_shared::{job::Job, names::SystemName};
use sqlx::AnyPool;

pub async fn find(db: &AnyPool, system: &SystemName, job: &Job) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar(
        "SELECT verdict FROM job_causes
         WHERE system = $1 AND owner = $2 AND slurm_job_id = $3 AND started_at = $4",
    )
    .bind(system.as_str())
    .bind(&job.user)
    .bind(i64::from(job.slurm_job_id))
    .bind(job.started_at.unwrap_or_default().0)
    .fetch_optional(db)
    .await
}

pub async fn save(db: &AnyPool, system: &SystemName, job: &Job, verdict: &str) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO job_causes (system, owner, slurm_job_id, started_at, verdict, found_at)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (system, owner, slurm_job_id, started_at)
         DO UPDATE SET verdict = $5, found_at = $6",
    )
    .bind(system.as_str())
    .bind(&job.user)
    .bind(i64::from(job.slurm_job_id))
    .bind(job.started_at.unwrap_or_default().0)
    .bind(verdict)
    .bind(clock::now().0)
    .execute(db)
    .await?;

    Ok(())
}
