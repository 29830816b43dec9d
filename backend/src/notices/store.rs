use hpc_portal_shared::timestamp::Timestamp;
use serde::Serialize;
use sqlx::{AnyPool, FromRow};
use utoipa::ToSchema;

use crate::{
    clock::{self, DAY},
    secret,
};

const KEPT_SECONDS: i64 = 90 * DAY;

#[derive(FromRow, Serialize, ToSchema)]
pub struct Notice {
    pub id: String,
    pub system: String,
    pub job_id: String,
    /// `started`, `ended` or `failed`.
    pub event: String,
    pub title: String,
    pub text: String,
    /// A path on the portal.
    pub url: String,
    #[sqlx(try_from = "i64")]
    pub created_at: Timestamp,
    /// 1 until the person has opened their notices.
    #[serde(skip)]
    pub unread: i64,
}

impl Notice {
    /// The same on every replica and after a restart, so that nothing is told twice.
    pub fn id_of(person: &str, job: &str, submitted: Option<Timestamp>, event: &str) -> String {
        secret::hash(format!("{person} {job} {} {event}", submitted.unwrap_or_default().0))
    }
}

pub async fn exists(db: &AnyPool, id: &str) -> sqlx::Result<bool> {
    Ok(sqlx::query("SELECT id FROM notices WHERE id = $1")
        .bind(id)
        .fetch_optional(db)
        .await?
        .is_some())
}

pub async fn add(db: &AnyPool, person: &str, notice: &Notice, by_email: bool) -> sqlx::Result<()> {
    let now = notice.created_at.0;
    sqlx::query("DELETE FROM notices WHERE person_id = $1 AND created_at < $2")
        .bind(person)
        .bind(now - KEPT_SECONDS)
        .execute(db)
        .await?;
    let query = sqlx::query(
        "INSERT INTO notices (person_id, id, system, job_id, event, title, text, url, created_at, unread, email_due)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 1, NULLIF($10, 0)) ON CONFLICT DO NOTHING",
    );
    let texts = [
        &notice.id,
        &notice.system,
        &notice.job_id,
        &notice.event,
        &notice.title,
        &notice.text,
        &notice.url,
    ];
    // PostgreSQL stores no NUL.
    let query = texts
        .into_iter()
        .fold(query.bind(person), |query, text| query.bind(text.replace('\0', "")));
    query.bind(now).bind(if by_email { now } else { 0 }).execute(db).await.map(drop)
}

/// The newest 200.
pub async fn of(db: &AnyPool, person: &str) -> sqlx::Result<Vec<Notice>> {
    sqlx::query_as(
        "SELECT * FROM notices WHERE person_id = $1 ORDER BY created_at DESC, event LIMIT 200",
    )
    .bind(person)
    .fetch_all(db)
    .await
}

pub async fn count_unread(db: &AnyPool, person: &str) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT COUNT(*) FROM notices WHERE person_id = $1 AND unread = 1")
        .bind(person)
        .fetch_one(db)
        .await
}

pub async fn mark_read(db: &AnyPool, person: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE notices SET unread = 0 WHERE person_id = $1 AND unread = 1")
        .bind(person)
        .execute(db)
        .await
        .map(drop)
}

#[derive(FromRow)]
pub struct Letter {
    #[sqlx(flatten)]
    pub notice: Notice,
    pub email: Option<String>,
}

/// The next that is due. No replica takes it again for `seconds`.
pub async fn take_letter(db: &AnyPool, seconds: i64) -> sqlx::Result<Option<Letter>> {
    let now = clock::now().0;
    let query = sqlx::query_as(
        "SELECT n.*, email FROM notices n JOIN people p ON p.id = person_id WHERE email_due <= $1 ORDER BY email_due LIMIT 1",
    );
    let Some(letter): Option<Letter> = query.bind(now).fetch_optional(db).await? else {
        return Ok(None);
    };
    let claim = sqlx::query("UPDATE notices SET email_due = $1 WHERE id = $2 AND email_due <= $3")
        .bind(now + seconds)
        .bind(&letter.notice.id)
        .bind(now);
    Ok((claim.execute(db).await?.rows_affected() == 1).then_some(letter))
}

/// `None` when it is not to be sent again.
pub async fn set_due(db: &AnyPool, id: &str, due: Option<Timestamp>) -> sqlx::Result<()> {
    sqlx::query("UPDATE notices SET email_due = NULLIF($1, 0) WHERE id = $2")
        .bind(due.map_or(0, |due| due.0))
        .bind(id)
        .execute(db)
        .await
        .map(drop)
}
