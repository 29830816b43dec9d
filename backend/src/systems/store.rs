//! Records in the database. A change adds a revision; nothing is overwritten.

use sqlx::AnyPool;

use super::{Record, is_slug};
use crate::{clock, web::AppError};

macro_rules! select_published {
    ($more:literal) => {
        concat!(
            "SELECT content.slug, body FROM content JOIN content_revisions r
             ON r.kind = content.kind AND r.slug = content.slug AND r.revision = published_revision
             WHERE content.kind = 'system' ",
            $more
        )
    };
}

fn decode((slug, body): (String, String)) -> Result<Record, AppError> {
    Ok(Record {
        slug,
        system: serde_json::from_str(&body).map_err(|cause| AppError::internal(&cause))?,
    })
}

pub async fn all(db: &AnyPool) -> Result<Vec<Record>, AppError> {
    let rows: Vec<(String, String)> = sqlx::query_as(select_published!("")).fetch_all(db).await?;
    let mut records: Vec<Record> = rows.into_iter().map(decode).collect::<Result<_, _>>()?;
    // The two databases sort text differently.
    records.sort_by_key(|record| record.system.name.to_lowercase());
    Ok(records)
}

pub async fn get(db: &AnyPool, slug: &str) -> Result<Record, AppError> {
    let missing = || AppError::not_found(format!("There is no system called “{slug}”."));
    if !is_slug(slug) {
        return Err(missing());
    }
    decode(
        sqlx::query_as(select_published!("AND content.slug = $1"))
            .bind(slug)
            .fetch_optional(db)
            .await?
            .ok_or_else(missing)?,
    )
}

/// Publishes all of the records or none. Returns how many were new or changed.
pub async fn publish(db: &AnyPool, records: &[Record]) -> anyhow::Result<usize> {
    let mut transaction = db.begin().await?;
    let mut changed = 0;
    for Record { slug, system } in records {
        let body = serde_json::to_string(system)?;
        // Writing first takes the lock, so that two imports cannot pick the same revision.
        sqlx::query("INSERT INTO content (kind, slug) VALUES ('system', $1) ON CONFLICT (kind, slug) DO UPDATE SET slug = $1")
            .bind(slug)
            .execute(&mut *transaction)
            .await?;
        let current: Option<(String, String)> =
            sqlx::query_as(select_published!("AND content.slug = $1"))
                .bind(slug)
                .fetch_optional(&mut *transaction)
                .await?;
        if current.is_some_and(|(_, published)| published == body) {
            continue;
        }
        let revision: i64 = sqlx::query_scalar("SELECT COALESCE(MAX(revision), 0) + 1 FROM content_revisions WHERE kind = 'system' AND slug = $1")
            .bind(slug)
            .fetch_one(&mut *transaction)
            .await?;
        sqlx::query("INSERT INTO content_revisions (kind, slug, revision, body, created_at) VALUES ('system', $1, $2, $3, $4)")
            .bind(slug)
            .bind(revision)
            .bind(body)
            .bind(clock::now().0)
            .execute(&mut *transaction)
            .await?;
        sqlx::query(
            "UPDATE content SET published_revision = $2 WHERE kind = 'system' AND slug = $1",
        )
        .bind(slug)
        .bind(revision)
        .execute(&mut *transaction)
        .await?;
        changed += 1;
    }
    transaction.commit().await?;
    Ok(changed)
}
