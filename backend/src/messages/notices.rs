use hpc_portal_base::secret;
use hpc_portal_shared::timestamp::Timestamp;
use serde::Serialize;
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};
use utoipa::ToSchema;

use super::outbox::OutgoingMessage;
use crate::app::App;

#[derive(Serialize, ToSchema)]
pub struct Notice {
    pub id: String,
    pub system: String,
    pub job_id: Option<String>,
    /// `started`, `ended`, `failed`, `purge` or `help`.
    pub event: String,
    pub title: String,
    pub text: String,
    /// A path on the portal.
    pub url: String,
    pub created_at: Timestamp,
    /// 1 until the person has opened their notices.
    #[serde(skip)]
    pub unread: i64,
}

impl FromRow<'_, AnyRow> for Notice {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            system: row.try_get("system")?,
            job_id: row.try_get("job_id")?,
            event: row.try_get("event")?,
            title: row.try_get("title")?,
            text: row.try_get("text")?,
            url: row.try_get("url")?,
            created_at: Timestamp(row.try_get("created_at")?),
            unread: row.try_get("unread")?,
        })
    }
}

impl Notice {
    /// The same on every replica and after a restart, so that nothing is told twice.
    pub fn id_of(person: &str, job: &str, submitted: Option<Timestamp>, event: &str) -> String {
        secret::hash(format!("{person} {job} {} {event}", submitted.unwrap_or_default().0))
    }
}

pub async fn told_at(db: &AnyPool, id: &str) -> sqlx::Result<Option<Timestamp>> {
    let query = sqlx::query_scalar("SELECT created_at FROM notices WHERE id = $1").bind(id);
    Ok(query.fetch_optional(db).await?.map(Timestamp))
}

pub async fn add(app: &App, person: &str, notice: &Notice, by_email: bool) -> sqlx::Result<()> {
    let now = notice.created_at.0;
    let mut db = app.db.begin().await?;

    let query = sqlx::query(
        "INSERT INTO notices (person_id, id, system, job_id, event, title, text, url, created_at, unread)
         VALUES ($1, $2, $3, NULLIF($4, ''), $5, $6, $7, $8, $9, 1) ON CONFLICT DO NOTHING",
    );
    let texts = [
        &notice.id,
        &notice.system,
        &notice.job_id.clone().unwrap_or_default(),
        &notice.event,
        &notice.title,
        &notice.text,
        &notice.url,
    ];
    // PostgreSQL stores no NUL.
    let query = texts
        .into_iter()
        .fold(query.bind(person), |query, text| query.bind(text.replace('\0', "")));
    let is_new = query.bind(now).execute(&mut *db).await?.rows_affected() > 0;
    let email: Option<String> = sqlx::query_scalar("SELECT email FROM people WHERE id = $1")
        .bind(person)
        .fetch_one(&mut *db)
        .await?;
    if let Some(recipient) = email.filter(|_| is_new && by_email && app.config.mail.is_some()) {
        let url = app.config.url(&notice.url);
        let settings = app.config.url("/notices");
        let body = format!(
            "{}\n\n{url}\n\nYou asked for this notice. To change that: {settings}\n",
            notice.text
        );
        OutgoingMessage { recipient, subject: notice.title.clone(), body, reply_to: None }
            .post(&mut db)
            .await?;
    }
    db.commit().await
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

pub async fn mark_read(db: &AnyPool, person: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE notices SET unread = 0 WHERE person_id = $1 AND unread = 1")
        .bind(person)
        .execute(db)
        .await
        .map(drop)
}
