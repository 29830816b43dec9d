//! The record of each attempt to submit, and the mark that ties it to its job.

use hpc_portal_shared::{job::JobId, timestamp::Timestamp};
use sqlx::{AnyPool, FromRow};

use crate::{clock, secret};

const MARK: &str = "hpc-portal:";

/// The job's comment. It finds the job again when Slurm's reply is lost.
pub fn mark(submission: &str) -> String {
    format!("{MARK}{submission}")
}

pub fn without_mark(comment: &str) -> Option<String> {
    Some(comment.to_owned()).filter(|comment| !comment.starts_with(MARK))
}

pub struct Intent<'a> {
    pub person_id: &'a str,
    pub system: &'a str,
    pub key: Option<&'a str>,
    pub request_hash: String,
}

#[derive(FromRow)]
pub struct Submission {
    pub id: String,
    pub request_hash: String,
    state: String,
    job_id: Option<String>,
    created_at: i64,
}

impl Submission {
    pub fn job(&self) -> Option<JobId> {
        self.job_id.as_ref()?.parse().ok()
    }

    /// Whether a request may still be waiting for Slurm's reply.
    pub fn is_under_way(&self, timeout_seconds: u32) -> bool {
        self.state == "sending"
            && clock::now().seconds_since(Timestamp(self.created_at)) <= timeout_seconds.into()
    }
}

pub enum Outcome {
    Submitted(JobId),
    Refused,
    Unknown,
}

/// Commits the intent and returns its id, or nothing if its key is taken.
pub async fn begin(db: &AnyPool, intent: &Intent<'_>) -> sqlx::Result<Option<String>> {
    let id = secret::id();
    let inserted = sqlx::query(
        "INSERT INTO submissions (id, person_id, system, idempotency_key, request_hash, state, created_at)
         VALUES ($1, $2, $3, $4, $5, 'sending', $6) ON CONFLICT DO NOTHING",
    )
    .bind(&id)
    .bind(intent.person_id)
    .bind(intent.system)
    .bind(intent.key)
    .bind(&intent.request_hash)
    .bind(clock::now().0)
    .execute(db)
    .await?;
    Ok((inserted.rows_affected() > 0).then_some(id))
}

pub async fn with_same_key(db: &AnyPool, intent: &Intent<'_>) -> sqlx::Result<Option<Submission>> {
    let Some(key) = intent.key else { return Ok(None) };
    sqlx::query_as(
        "SELECT * FROM submissions WHERE person_id = $1 AND system = $2 AND idempotency_key = $3",
    )
    .bind(intent.person_id)
    .bind(intent.system)
    .bind(key)
    .fetch_optional(db)
    .await
}

pub async fn finish(db: &AnyPool, id: &str, outcome: &Outcome) -> sqlx::Result<()> {
    let update = match outcome {
        Outcome::Submitted(job) => {
            sqlx::query("UPDATE submissions SET state = 'submitted', job_id = $1 WHERE id = $2")
                .bind(job.to_string())
        }
        // No job exists, so the key may be used again.
        Outcome::Refused => sqlx::query(
            "UPDATE submissions SET state = 'refused', idempotency_key = NULL WHERE id = $1",
        ),
        Outcome::Unknown => sqlx::query(
            "UPDATE submissions SET state = 'unknown' WHERE id = $1 AND state = 'sending'",
        ),
    };
    update.bind(id).execute(db).await.map(drop)
}

pub async fn in_last_minute(db: &AnyPool, person_id: &str) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT COUNT(*) FROM submissions WHERE person_id = $1 AND created_at > $2")
        .bind(person_id)
        .bind(clock::now().plus(-60).0)
        .fetch_one(db)
        .await
}
