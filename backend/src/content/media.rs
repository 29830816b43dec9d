//! Uploaded pictures and attachments. They are kept in the database, so every replica has them.

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::{media_types, secret, slugs::slug_of};
use sqlx::AnyPool;

use super::store::Change;

#[derive(sqlx_macros::FromRow)]
pub struct Upload {
    pub name: String,
    visibility: String,
    pub size: i64,
    pub hash: String,
    /// The content's generation at its last change.
    pub changed_in: i64,
    is_from_page: i64,
}

/// Where an upload's bytes came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Import,
    UploadsPage,
}

impl Upload {
    pub fn origin(&self) -> Origin {
        if self.is_from_page == 0 { Origin::Import } else { Origin::UploadsPage }
    }

    pub fn visibility(&self) -> Visibility {
        Visibility::named(&self.visibility)
    }

    pub fn is_picture(&self) -> bool {
        picture_type(&self.name).is_some()
    }
}

pub fn picture_type(name: &str) -> Option<&'static str> {
    media_types::media_type(name.as_ref()).filter(|kind| kind.starts_with("image/"))
}

/// `Rack 1.JPG` becomes `rack-1.jpg`.
pub fn name_of(file: &str) -> Option<String> {
    let parts =
        file.rsplit(['/', '\\']).next()?.split('.').map(slug_of).filter(|part| !part.is_empty());
    Some(parts.collect::<Vec<String>>().join(".")).filter(|name| (1..=120).contains(&name.len()))
}

pub async fn all(db: &AnyPool) -> sqlx::Result<Vec<Upload>> {
    let mut uploads: Vec<Upload> =
        sqlx::query_as("SELECT name, visibility, size, hash, changed_in, is_from_page FROM media")
            .fetch_all(db)
            .await?;
    uploads.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(uploads)
}

pub async fn bytes(db: &AnyPool, name: &str) -> sqlx::Result<Vec<u8>> {
    sqlx::query_scalar("SELECT bytes FROM media WHERE name = $1").bind(name).fetch_one(db).await
}

pub async fn find<'a>(
    db: impl sqlx::Executor<'a, Database = sqlx::Any>,
    name: &str,
) -> sqlx::Result<Option<Upload>> {
    sqlx::query_as(
        "SELECT name, visibility, size, hash, changed_in, is_from_page FROM media WHERE name = $1",
    )
    .bind(name_of(name).unwrap_or_default())
    .fetch_optional(db)
    .await
}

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
    .await
    .map(drop)
}

pub async fn set_visibility(
    change: &mut Change<'_>,
    name: &str,
    visibility: Visibility,
) -> sqlx::Result<()> {
    change.audit("changed the readers of", &format!("media/{name}"), visibility.name()).await?;
    let query =
        sqlx::query("UPDATE media SET visibility = $1, changed_in = (SELECT counter FROM content_generation) WHERE name = $2").bind(visibility.name());
    query.bind(name).execute(change.connection()).await.map(drop)
}

pub async fn delete(change: &mut Change<'_>, name: &str) -> sqlx::Result<()> {
    change.audit("deleted", &format!("media/{name}"), "").await?;
    sqlx::query("DELETE FROM media WHERE name = $1")
        .bind(name)
        .execute(change.connection())
        .await
        .map(drop)
}
