use sqlx::{Any, AnyPool, Transaction};

use super::Kind;
use crate::clock;

pub async fn generation(db: &AnyPool) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT counter FROM content_generation").fetch_one(db).await
}

/// Slugs and bodies.
pub async fn published(db: &AnyPool, kind: Kind) -> sqlx::Result<Vec<(String, String)>> {
    sqlx::query_as(
        "SELECT c.slug, body FROM content c JOIN content_revisions r
         ON r.kind = c.kind AND r.slug = c.slug AND r.revision = published_revision WHERE c.kind = $1",
    )
    .bind(kind.name())
    .fetch_all(db)
    .await
}

/// Changes that are kept together or not at all.
pub struct Change<'a> {
    transaction: Transaction<'a, Any>,
    author: &'a str,
}

impl<'a> Change<'a> {
    pub async fn begin(db: &AnyPool, author: &'a str) -> sqlx::Result<Self> {
        let mut transaction = db.begin().await?;
        // Writing first takes the lock, so that writers go one at a time.
        sqlx::query("UPDATE content_generation SET counter = counter + 1")
            .execute(&mut *transaction)
            .await?;
        Ok(Self { transaction, author })
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        self.transaction.commit().await
    }

    /// Returns the revision that holds `body`, which is a new one unless the latest already does.
    pub async fn save(&mut self, kind: Kind, slug: &str, body: &str) -> sqlx::Result<i64> {
        let latest: Option<(i64, String)> =
            sqlx::query_as("SELECT revision, body FROM content_revisions WHERE kind = $1 AND slug = $2 ORDER BY revision DESC LIMIT 1")
                .bind(kind.name())
                .bind(slug)
                .fetch_optional(&mut *self.transaction)
                .await?;
        let revision = match latest {
            Some((revision, latest)) if latest == body => return Ok(revision),
            latest => latest.map_or(1, |(revision, _)| revision + 1),
        };
        sqlx::query("INSERT INTO content (kind, slug) VALUES ($1, $2) ON CONFLICT DO NOTHING")
            .bind(kind.name())
            .bind(slug)
            .execute(&mut *self.transaction)
            .await?;
        sqlx::query("INSERT INTO content_revisions (kind, slug, revision, body, author, created_at) VALUES ($1, $2, $3, $4, $5, $6)")
            .bind(kind.name())
            .bind(slug)
            .bind(revision)
            .bind(body)
            .bind(self.author)
            .bind(clock::now().0)
            .execute(&mut *self.transaction)
            .await?;
        Ok(revision)
    }

    /// Shows this revision to readers, or none. Returns whether that is a change.
    pub async fn publish(
        &mut self,
        kind: Kind,
        slug: &str,
        revision: Option<i64>,
    ) -> sqlx::Result<bool> {
        let changed = sqlx::query(
            "UPDATE content SET published_revision = NULLIF($3, 0) WHERE kind = $1 AND slug = $2 AND COALESCE(published_revision, 0) <> $3",
        )
        .bind(kind.name())
        .bind(slug)
        .bind(revision.unwrap_or(0))
        .execute(&mut *self.transaction)
        .await?;
        Ok(changed.rows_affected() > 0)
    }

    pub async fn save_and_publish(
        &mut self,
        kind: Kind,
        slug: &str,
        body: &str,
    ) -> sqlx::Result<bool> {
        let revision = self.save(kind, slug, body).await?;
        self.publish(kind, slug, Some(revision)).await
    }
}
