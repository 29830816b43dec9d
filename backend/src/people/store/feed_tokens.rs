//! Listing and deleting feed tokens.

use sqlx::{AnyConnection, AnyPool};

use crate::identity::feeds::Feed;

pub async fn all(db: &AnyPool) -> sqlx::Result<Vec<Feed>> {
    sqlx::query_as("SELECT * FROM feed_tokens ORDER BY system, purpose, name").fetch_all(db).await
}

/// Deletes a token, and returns its name if there was one.
pub async fn delete(db: &mut AnyConnection, id: &str) -> sqlx::Result<Option<String>> {
    let mut names: Vec<String> =
        sqlx::query_scalar("DELETE FROM feed_tokens WHERE id = $1 RETURNING name")
            .bind(id.replace('\0', ""))
            .fetch_all(db)
            .await?;

    Ok(names.pop())
}
