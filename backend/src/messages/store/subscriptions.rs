//! The table of subscriptions.

use hpc_portal_base::{clock, clock::DAY};
use sqlx::AnyPool;

/// A subscription to one job is dropped at this age, which is longer than any job waits and runs.
const MAX_JOB_SUBSCRIPTION_SECONDS: i64 = 180 * DAY;

#[derive(sqlx_macros::FromRow)]
pub struct Subscription {
    pub person_id: String,
    /// The job as `SYSTEM/ID`, or empty for all of the person's jobs.
    pub job: String,
    /// The names of the settings that are on, with commas between them.
    pub events: String,
    pub since: i64,
}

impl Subscription {
    /// Whether the setting with this name is on.
    pub fn has(&self, setting: &str) -> bool {
        self.events.split(',').any(|name| name == setting)
    }
}

pub async fn all(db: &AnyPool) -> sqlx::Result<Vec<Subscription>> {
    sqlx::query_as("SELECT person_id, job, events, since FROM notice_wishes").fetch_all(db).await
}

pub async fn find(db: &AnyPool, person_id: &str, job: &str) -> sqlx::Result<Option<Subscription>> {
    sqlx::query_as(
        "SELECT person_id, job, events, since FROM notice_wishes WHERE person_id = $1 AND job = $2",
    )
    .bind(person_id)
    .bind(job)
    .fetch_optional(db)
    .await
}

/// Replaces a subscription, or ends it if `events` is empty. Everyone's subscriptions to old jobs
/// are dropped too.
pub async fn replace(db: &AnyPool, person_id: &str, job: &str, events: &str) -> sqlx::Result<()> {
    let now = clock::now().0;
    let mut transaction = db.begin().await?;

    sqlx::query(
        "DELETE FROM notice_wishes WHERE (person_id = $1 AND job = $2) OR (job <> '' AND since < $3)",
    )
    .bind(person_id)
    .bind(job)
    .bind(now - MAX_JOB_SUBSCRIPTION_SECONDS)
    .execute(&mut *transaction)
    .await?;

    if !events.is_empty() {
        sqlx::query(
            "INSERT INTO notice_wishes (person_id, job, events, since) VALUES ($1, $2, $3, $4)
             ON CONFLICT DO NOTHING",
        )
        .bind(person_id)
        .bind(job)
        .bind(events)
        .bind(now)
        .execute(&mut *transaction)
        .await?;
    }

    transaction.commit().await
}
