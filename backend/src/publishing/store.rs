//! The queries that several parts of publishing share.

use sqlx::AnyConnection;

use crate::content::records::Kind;

/// The slugs of all items of a kind, published or not.
pub async fn all_slugs(db: &mut AnyConnection, kind: Kind) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT slug FROM content WHERE kind = $1")
        .bind(kind.name())
        .fetch_all(db)
        .await
}
