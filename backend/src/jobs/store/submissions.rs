//! The record of each attempt to submit. Its id is the mark that its job carries.

use hpc_portal_api_types::people::Person;
use hpc_portal_base::{
    clock,
    clock::{DAY, HOUR},
    secret,
};
use hpc_portal_shared::{
    job::{Job, JobId},
    names::SystemName,
    sbatch::Options,
    submission::Draft,
    timestamp::Timestamp,
};
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};

use crate::{audit::Actor, database::SharedReads};

/// The key of a job that is part of a session, a sweep or a pipeline, whose page is at `url`. No
/// header can hold a line break, so no program's key is like it.
pub fn key_of(url: &str, part: &str) -> String {
    format!("{url}\n{part}")
}

/// What someone is about to submit.
pub struct Intent<'a> {
    pub person_id: &'a str,
    pub system: &'a SystemName,
    pub idempotency_key: Option<&'a str>,
    pub request_hash: String,
    pub draft: &'a Draft,
}

pub struct SubmissionRecord {
    pub id: String,
    pub person_id: String,
    pub system: SystemName,
    pub request_hash: String,
    pub job_name: String,
    pub comment: Option<String>,
    state: String,
    job_id: Option<String>,
    pub created_at: Timestamp,
}

impl FromRow<'_, AnyRow> for SubmissionRecord {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            person_id: row.try_get("person_id")?,
            system: row.try_get::<String, _>("system")?.into(),
            request_hash: row.try_get("request_hash")?,
            job_name: row.try_get("job_name")?,
            comment: row.try_get("comment")?,
            state: row.try_get("state")?,
            job_id: row.try_get("job_id")?,
            created_at: Timestamp(row.try_get("created_at")?),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Submitted(JobId),
    Refused,
    Unknown,
    /// The request never reached Slurm, and no longer can.
    Lost,
}

impl SubmissionRecord {
    pub fn outcome(&self) -> Outcome {
        if let Some(job) = self.job_id.as_ref().and_then(|id| id.parse().ok()) {
            return Outcome::Submitted(job);
        }

        match self.state.as_str() {
            "refused" => Outcome::Refused,
            "lost" => Outcome::Lost,
            _ => Outcome::Unknown,
        }
    }

    /// Whether a request may still be waiting for Slurm's reply.
    pub fn is_under_way(&self, timeout_seconds: u32) -> bool {
        self.state == "sending"
            && clock::now().seconds_since(self.created_at) <= timeout_seconds.into()
    }
}

/// A query for the records that meet a condition. It leaves out the script, which can be large.
macro_rules! select_where {
    ($condition:literal) => {
        sqlx::query_as(concat!(
            "SELECT id, person_id, system, request_hash, job_name, comment, state, job_id, created_at
             FROM submissions WHERE ",
            $condition
        ))
    };
}

/// Commits the intent and returns its id, or nothing if its key is taken.
pub async fn begin(
    db: &AnyPool,
    intent: &Intent<'_>,
    options: &Options,
) -> sqlx::Result<Option<String>> {
    let id = secret::id();

    let inserted = sqlx::query(
        "INSERT INTO submissions (id, person_id, system, idempotency_key, request_hash, job_name,
                                  comment, draft, state, created_at, commands_hash)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 'sending', $9, $10) ON CONFLICT DO NOTHING",
    )
    .bind(&id)
    .bind(intent.person_id)
    .bind(intent.system.as_str())
    .bind(intent.idempotency_key)
    .bind(&intent.request_hash)
    .bind(options.job_name())
    .bind(options.get("comment"))
    .bind(serde_json::to_string(intent.draft).unwrap_or_default())
    .bind(clock::now().0)
    .bind(commands_hash(intent.draft))
    .execute(db)
    .await?;

    Ok((inserted.rows_affected() > 0).then_some(id))
}

/// A digest that a change of the job's options or comments leaves as it is.
fn commands_hash(draft: &Draft) -> String {
    let lines = draft.script.lines().map(str::trim);
    let commands: Vec<&str> =
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();

    secret::hash(commands.join("\n"))
}

/// The person's last jobs that had the draft's commands, each with the time of its submission.
pub async fn with_same_commands(
    db: &AnyPool,
    person_id: &str,
    system: &SystemName,
    draft: &Draft,
) -> sqlx::Result<Vec<(JobId, Timestamp)>> {
    let rows: Vec<(String, i64)> = sqlx::query_as(
        "SELECT job_id, created_at FROM submissions
         WHERE person_id = $1 AND commands_hash = $2 AND system = $3 AND job_id IS NOT NULL
         ORDER BY created_at DESC LIMIT 8",
    )
    .bind(person_id)
    .bind(commands_hash(draft))
    .bind(system.as_str())
    .fetch_all(db)
    .await?;

    Ok(rows
        .into_iter()
        .filter_map(|(job, time)| Some((job.parse().ok()?, Timestamp(time))))
        .collect())
}

/// Records what became of an attempt.
pub async fn finish(db: &AnyPool, person: &Person, id: &str, outcome: Outcome) -> sqlx::Result<()> {
    match outcome {
        Outcome::Submitted(job) => record_job(db, person, id, job).await,
        Outcome::Refused => record_no_job(db, id, "refused").await,
        Outcome::Lost => record_no_job(db, id, "lost").await,
        Outcome::Unknown => record_unknown(db, id).await,
    }
}

/// Records the attempt's job. Of several who find the job, one writes it in the audit log.
async fn record_job(db: &AnyPool, person: &Person, id: &str, job: JobId) -> sqlx::Result<()> {
    let mut transaction = db.begin().await?;

    let updated: Vec<(String, String)> = sqlx::query_as(
        "UPDATE submissions SET state = 'submitted', job_id = $1 WHERE id = $2 AND job_id IS NULL
         RETURNING system, job_name",
    )
    .bind(job.to_string())
    .bind(id)
    .fetch_all(&mut *transaction)
    .await?;

    for (system, job_name) in updated {
        let subject = format!("{system}/{job}");
        Actor::from(person).record(&mut *transaction, "submitted", &subject, &job_name).await?;
    }
    transaction.commit().await
}

/// Records that no job exists, so that the attempt's key may be used again.
async fn record_no_job(db: &AnyPool, id: &str, state: &str) -> sqlx::Result<()> {
    sqlx::query(
        "UPDATE submissions SET state = $1, idempotency_key = NULL WHERE id = $2 AND job_id IS NULL",
    )
    .bind(state)
    .bind(id)
    .execute(db)
    .await?;

    Ok(())
}

async fn record_unknown(db: &AnyPool, id: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE submissions SET state = 'unknown' WHERE id = $1 AND state = 'sending'")
        .bind(id)
        .execute(db)
        .await?;

    Ok(())
}

/// The attempt that has the same key, or else one of the same job whose outcome is in doubt.
pub async fn earlier(db: &AnyPool, intent: &Intent<'_>) -> sqlx::Result<Option<SubmissionRecord>> {
    select_where!(
        "person_id = $1 AND system = $2
         AND (idempotency_key = $3 OR (request_hash = $4 AND state = 'unknown' AND created_at > $5))
         ORDER BY COALESCE(idempotency_key, '') <> $3 LIMIT 1"
    )
    .bind(intent.person_id)
    .bind(intent.system.as_str())
    .bind(intent.idempotency_key.unwrap_or_default())
    .bind(&intent.request_hash)
    .bind(clock::now().plus(-HOUR).0)
    .fetch_optional(db)
    .await
}

/// What has become of the attempt that has this key. `None` if there was none, or it made no job.
pub async fn outcome_by_key(
    db: &AnyPool,
    person_id: &str,
    system: &SystemName,
    key: &str,
) -> sqlx::Result<Option<Outcome>> {
    let record = by_key(db, person_id, system, key).await?;
    Ok(record.map(|record| record.outcome()))
}

/// Whether the attempt that has this key was sent, and Slurm's reply was lost.
pub async fn is_in_doubt(
    db: &AnyPool,
    person_id: &str,
    system: &SystemName,
    key: &str,
) -> sqlx::Result<bool> {
    let record = by_key(db, person_id, system, key).await?;
    Ok(record.is_some_and(|record| record.state == "unknown"))
}

async fn by_key(
    db: &AnyPool,
    person_id: &str,
    system: &SystemName,
    key: &str,
) -> sqlx::Result<Option<SubmissionRecord>> {
    select_where!("person_id = $1 AND system = $2 AND idempotency_key = $3")
        .bind(person_id)
        .bind(system.as_str())
        .bind(key)
        .fetch_optional(db)
        .await
}

/// Everyone's attempts of the last week whose outcome is not known yet.
pub async fn unsettled(db: &AnyPool) -> sqlx::Result<Vec<SubmissionRecord>> {
    select_where!("state IN ('sending', 'unknown') AND created_at > $1")
        .bind(clock::now().plus(-7 * DAY).0)
        .fetch_all(db)
        .await
}

/// The person's attempts of the last hour that have no job, although Slurm did not refuse them. One
/// that was lost is left out once the same job has been submitted again.
pub async fn in_doubt(reads: &SharedReads, person_id: &str) -> sqlx::Result<Vec<SubmissionRecord>> {
    let statement = "WITH wanted (reader, person, cutoff) AS ($READS)
         SELECT id, person_id, system, request_hash, job_name, comment, state, job_id, created_at, reader
         FROM wanted CROSS JOIN submissions AS attempt
         WHERE person_id = person AND created_at > cutoff AND state IN ('unknown', 'lost')
         AND (state = 'unknown' OR NOT EXISTS (
             SELECT 1 FROM submissions AS later
             WHERE later.person_id = attempt.person_id AND later.created_at > attempt.created_at
             AND later.system = attempt.system AND later.request_hash = attempt.request_hash
             AND later.job_id IS NOT NULL))
         ORDER BY created_at";

    reads.fetch_all(statement, vec![person_id.into(), clock::now().plus(-HOUR).into()]).await
}

/// What was submitted as this job. Slurm reuses ids, so the times must agree too.
pub async fn draft_of(
    db: &AnyPool,
    person_id: &str,
    system: &SystemName,
    job: &Job,
) -> sqlx::Result<Option<Draft>> {
    let json: Option<String> = sqlx::query_scalar(
        "SELECT draft FROM submissions WHERE person_id = $1 AND system = $2 AND job_id = $3
         AND (id = $4 OR ABS(created_at - $5) < 600) ORDER BY created_at DESC LIMIT 1",
    )
    .bind(person_id)
    .bind(system.as_str())
    .bind(job.id.job.to_string())
    .bind(job.mark.as_deref().unwrap_or_default())
    .bind(job.submitted_at.unwrap_or_default().0)
    .fetch_optional(db)
    .await?;

    Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
}

/// The page of what the person's job is a part of.
pub async fn origin_of(
    db: &AnyPool,
    person_id: &str,
    system: &SystemName,
    job: &Job,
) -> sqlx::Result<Option<String>> {
    let key: Option<String> = sqlx::query_scalar(
        "SELECT COALESCE(idempotency_key, '') FROM submissions
         WHERE person_id = $1 AND system = $2 AND job_id = $3
         AND (id = $4 OR ABS(created_at - $5) < 600) ORDER BY created_at DESC LIMIT 1",
    )
    .bind(person_id)
    .bind(system.as_str())
    .bind(job.id.job.to_string())
    .bind(job.mark.as_deref().unwrap_or_default())
    .bind(job.submitted_at.unwrap_or_default().0)
    .fetch_optional(db)
    .await?;

    Ok(key.and_then(|key| Some(key.split_once('\n')?.0.to_owned())))
}

pub async fn count_in_last_minute(db: &AnyPool, person_id: &str) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT COUNT(*) FROM submissions WHERE person_id = $1 AND created_at > $2")
        .bind(person_id)
        .bind(clock::now().plus(-60).0)
        .fetch_one(db)
        .await
}
