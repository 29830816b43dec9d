//! Reading the audit log.

use std::ops::Range;

use hpc_portal_api_types::people::AuditEntry;
use hpc_portal_shared::timestamp::Timestamp;
use sqlx::{AnyPool, Row, any::AnyRow};

use crate::database;

/// The `FROM` and `WHERE` of the entries that match the pattern `$1`.
macro_rules! from_matching {
    () => {
        r" FROM audit
           WHERE LOWER(actor || ' ' || action || ' ' || subject || ' ' || detail)
               LIKE LOWER($1) ESCAPE '\' "
    };
}

/// How many entries have `text` in them.
pub async fn count_matching(db: &AnyPool, text: &str) -> sqlx::Result<usize> {
    let count: i64 = sqlx::query_scalar(concat!("SELECT COUNT(*)", from_matching!()))
        .bind(database::containing(text))
        .fetch_one(db)
        .await?;

    Ok(count as usize)
}

/// A range of the entries that have `text` in them, newest first.
pub async fn matching(
    db: &AnyPool,
    text: &str,
    range: Range<usize>,
) -> sqlx::Result<Vec<AuditEntry>> {
    let rows = sqlx::query(concat!(
        "SELECT *, microseconds / 1000000 AS at",
        from_matching!(),
        "ORDER BY microseconds DESC, id LIMIT $2 OFFSET $3"
    ))
    .bind(database::containing(text))
    .bind(range.len() as i64)
    .bind(range.start as i64)
    .fetch_all(db)
    .await?;

    rows.iter().map(entry_from_row).collect()
}

fn entry_from_row(row: &AnyRow) -> sqlx::Result<AuditEntry> {
    Ok(AuditEntry {
        id: row.try_get("id")?,
        at: Timestamp(row.try_get("at")?),
        person_id: row.try_get("person_id")?,
        actor: row.try_get("actor")?,
        action: row.try_get("action")?,
        subject: row.try_get("subject")?,
        detail: row.try_get("detail")?,
    })
}
