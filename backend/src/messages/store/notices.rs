//! The table of notices.

use hpc_portal_api_types::notices::Notice;
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use sqlx::{AnyConnection, AnyPool};

use crate::database::without_nul;

#[derive(sqlx_macros::FromRow)]
struct NoticeRow {
    id: String,
    system: String,
    job_id: Option<String>,
    event: String,
    title: String,
    text: String,
    url: String,
    created_at: i64,
    unread: i64,
}

impl From<NoticeRow> for Notice {
    fn from(row: NoticeRow) -> Self {
        Self {
            id: row.id,
            system: SystemName::from(row.system),
            job_id: row.job_id,
            event: row.event,
            title: row.title,
            text: row.text,
            url: row.url,
            created_at: Timestamp(row.created_at),
            unread: row.unread,
        }
    }
}

/// Stores a notice as unread, unless it is there already. Returns whether it was new.
pub async fn insert(
    db: &mut AnyConnection,
    person_id: &str,
    notice: &Notice,
) -> sqlx::Result<bool> {
    let outcome = sqlx::query(
        "INSERT INTO notices (person_id, id, system, job_id, event, title, text, url, created_at, unread)
         VALUES ($1, $2, $3, NULLIF($4, ''), $5, $6, $7, $8, $9, 1) ON CONFLICT DO NOTHING",
    )
    .bind(person_id)
    .bind(without_nul(&notice.id))
    .bind(without_nul(&notice.system))
    .bind(without_nul(notice.job_id.as_deref().unwrap_or_default()))
    .bind(without_nul(&notice.event))
    .bind(without_nul(&notice.title))
    .bind(without_nul(&notice.text))
    .bind(without_nul(&notice.url))
    .bind(notice.created_at.0)
    .execute(db)
    .await?;

    Ok(outcome.rows_affected() > 0)
}

pub async fn email_address(
    db: &mut AnyConnection,
    person_id: &str,
) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar("SELECT email FROM people WHERE id = $1").bind(person_id).fetch_one(db).await
}

/// When the notice with this id was made, if it has been.
pub async fn sent_at(db: &AnyPool, id: &str) -> sqlx::Result<Option<Timestamp>> {
    let query = sqlx::query_scalar("SELECT created_at FROM notices WHERE id = $1");
    let created_at = query.bind(id).fetch_optional(db).await?;

    Ok(created_at.map(Timestamp))
}

/// A person's newest 200 notices.
pub async fn for_person(db: &AnyPool, person_id: &str) -> sqlx::Result<Vec<Notice>> {
    let rows: Vec<NoticeRow> = sqlx::query_as(
        "SELECT * FROM notices WHERE person_id = $1 ORDER BY created_at DESC, event LIMIT 200",
    )
    .bind(person_id)
    .fetch_all(db)
    .await?;

    Ok(rows.into_iter().map(Notice::from).collect())
}

pub async fn mark_read(db: &AnyPool, person_id: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE notices SET unread = 0 WHERE person_id = $1 AND unread = 1")
        .bind(person_id)
        .execute(db)
        .await?;
    Ok(())
}
