//! The table of uploads.

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::secret;
use sqlx::{Any, AnyPool, Executor};

use super::{Origin, Upload, name_of};
use crate::content::store::Change;

/// What the audit log says when someone has chosen an upload's readers.
pub const READERS_CHOSEN: &str = "changed the readers of";

/// Every upload, sorted by name.
pub async fn all(db: &AnyPool) -> sqlx::Result<Vec<Upload>> {
    let mut uploads: Vec<Upload> =
        sqlx::query_as("SELECT name, visibility, size, hash, changed_in, is_from_page FROM media")
            .fetch_all(db)
            .await?;

    uploads.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(uploads)
}

pub async fn bytes(db: &AnyPool, name: &str) -> sqlx::Result<Vec<u8>> {
    sqlx::query_scalar("SELECT bytes FROM media WHERE name = $1").bind(name).fetch_one(db).await
}

pub async fn find<'a>(
    db: impl Executor<'a, Database = Any>,
    name: &str,
) -> sqlx::Result<Option<Upload>> {
    sqlx::query_as(
        "SELECT name, visibility, size, hash, changed_in, is_from_page FROM media WHERE name = $1",
    )
    .bind(name_of(name).unwrap_or_default())
    .fetch_optional(db)
    .await
}

/// Stores an upload, in place of any that has its name.
pub async fn put(
    change: &mut Change<'_>,
    name: &str,
    visibility: Visibility,
    bytes: &[u8],
    origin: Origin,
) -> sqlx::Result<()> {
    change.audit("uploaded", &format!("media/{name}"), visibility.name()).await?;

    sqlx::query(
        "INSERT INTO media (name, visibility, size, hash, bytes, is_from_page, changed_in)
         VALUES ($1, $2, $3, $4, $5, $6, (SELECT counter FROM content_generation))
         ON CONFLICT (name) DO UPDATE
         SET visibility = $2, size = $3, hash = $4, bytes = $5, is_from_page = $6,
             changed_in = excluded.changed_in",
    )
    .bind(name)
    .bind(visibility.name())
    .bind(bytes.len() as i64)
    .bind(secret::hash(bytes))
    .bind(bytes)
    .bind(i64::from(origin == Origin::UploadsPage))
    .execute(change.connection())
    .await?;
    Ok(())
}

pub async fn set_visibility(
    change: &mut Change<'_>,
    name: &str,
    visibility: Visibility,
) -> sqlx::Result<()> {
    change.audit(READERS_CHOSEN, &format!("media/{name}"), visibility.name()).await?;
    update_visibility(change, name, visibility).await
}

/// Gives an upload the readers of the pages that show it.
pub async fn match_pages(
    change: &mut Change<'_>,
    name: &str,
    visibility: Visibility,
) -> sqlx::Result<()> {
    change.audit("gave its pages' readers to", &format!("media/{name}"), visibility.name()).await?;
    update_visibility(change, name, visibility).await
}

async fn update_visibility(
    change: &mut Change<'_>,
    name: &str,
    visibility: Visibility,
) -> sqlx::Result<()> {
    sqlx::query(
        "UPDATE media SET visibility = $1, changed_in = (SELECT counter FROM content_generation)
         WHERE name = $2",
    )
    .bind(visibility.name())
    .bind(name)
    .execute(change.connection())
    .await?;
    Ok(())
}

pub async fn delete(change: &mut Change<'_>, name: &str) -> sqlx::Result<()> {
    change.audit("deleted", &format!("media/{name}"), "").await?;

    sqlx::query("DELETE FROM media WHERE name = $1")
        .bind(name)
        .execute(change.connection())
        .await?;
    Ok(())
}
