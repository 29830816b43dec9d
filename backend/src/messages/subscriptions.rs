//! What people have asked to be told.

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_shared::job::JobId;
use serde::{Deserialize, Serialize};
use sqlx::AnyPool;
use utoipa::ToSchema;

/// Longer than any job waits and runs.
const JOB_WISH_SECONDS: i64 = 180 * DAY;

/// For all of a person's jobs.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = NoticeSettings)]
pub struct Settings {
    pub started: bool,
    /// However it ends.
    pub ended: bool,
    pub failed: bool,
    /// When files of yours are about to be purged.
    pub purge: bool,
    /// Sends each notice by e-mail too.
    pub email: bool,
}

#[derive(sqlx_macros::FromRow)]
pub struct Subscription {
    pub person_id: String,
    /// `SYSTEM/ID`, or empty for all of the person's jobs.
    pub job: String,
    /// The names of the settings that are on.
    pub events: String,
    pub since: i64,
}

impl Subscription {
    pub fn has(&self, word: &str) -> bool {
        self.events.split(',').any(|own| own == word)
    }
}

/// An array is watched as a whole.
pub fn job_key(system: &str, id: JobId) -> String {
    format!("{system}/{}", id.job)
}

pub async fn all(db: &AnyPool) -> sqlx::Result<Vec<Subscription>> {
    sqlx::query_as("SELECT person_id, job, events, since FROM notice_wishes").fetch_all(db).await
}

async fn find(db: &AnyPool, person: &str, job: &str) -> sqlx::Result<Option<Subscription>> {
    sqlx::query_as(
        "SELECT person_id, job, events, since FROM notice_wishes WHERE person_id = $1 AND job = $2",
    )
    .bind(person)
    .bind(job)
    .fetch_optional(db)
    .await
}

async fn put(db: &AnyPool, person: &str, job: &str, events: &str) -> sqlx::Result<()> {
    let now = clock::now().0;
    let mut change = db.begin().await?;
    let clear = sqlx::query(
        "DELETE FROM notice_wishes WHERE (person_id = $1 AND job = $2) OR (job <> '' AND since < $3)",
    );
    clear.bind(person).bind(job).bind(now - JOB_WISH_SECONDS).execute(&mut *change).await?;
    if !events.is_empty() {
        let add = sqlx::query(
            "INSERT INTO notice_wishes (person_id, job, events, since) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        add.bind(person).bind(job).bind(events).bind(now).execute(&mut *change).await?;
    }
    change.commit().await
}

pub async fn settings(db: &AnyPool, person: &str) -> sqlx::Result<Settings> {
    let of = |it: Subscription| Settings {
        started: it.has("started"),
        ended: it.has("ended"),
        failed: it.has("failed"),
        purge: it.has("purge"),
        email: it.has("email"),
    };
    Ok(find(db, person, "").await?.map(of).unwrap_or_default())
}

pub async fn set_settings(db: &AnyPool, person: &str, it: Settings) -> sqlx::Result<()> {
    let words = [
        ("started", it.started),
        ("ended", it.ended),
        ("failed", it.failed),
        ("purge", it.purge),
        ("email", it.email),
    ];
    put(
        db,
        person,
        "",
        &words
            .iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(word, _)| *word)
            .collect::<Vec<&str>>()
            .join(","),
    )
    .await
}

pub async fn is_watching(db: &AnyPool, person: &str, job: &str) -> sqlx::Result<bool> {
    Ok(find(db, person, job).await?.is_some())
}

pub async fn set_watching(db: &AnyPool, person: &str, job: &str, is_on: bool) -> sqlx::Result<()> {
    put(db, person, job, if is_on { "started,ended" } else { "" }).await
}
