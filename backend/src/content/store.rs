//! Changing what is stored.

use hpc_portal_base::clock;
use serde_json::Value;
use sqlx::{Any, AnyConnection, AnyPool, Transaction};

use super::{records::Kind, revisions, revisions::Revision};
use crate::audit::Actor;

/// Changes that are kept together or not at all.
pub struct Change<'a> {
    transaction: Transaction<'a, Any>,
    author: Actor<'a>,
}

impl<'a> Change<'a> {
    pub async fn begin(db: &AnyPool, author: Actor<'a>) -> sqlx::Result<Self> {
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

    pub fn connection(&mut self) -> &mut AnyConnection {
        &mut self.transaction
    }

    pub async fn audit(&mut self, action: &str, subject: &str, detail: &str) -> sqlx::Result<()> {
        self.author.did(&mut *self.transaction, action, subject, detail).await
    }

    async fn audit_item(
        &mut self,
        action: &str,
        kind: Kind,
        slug: &str,
        detail: &str,
    ) -> sqlx::Result<()> {
        self.audit(action, &format!("{}/{slug}", kind.name()), detail).await
    }

    /// Newest first.
    pub async fn history(&mut self, kind: Kind, slug: &str) -> sqlx::Result<Vec<Revision>> {
        revisions::of_item(self.connection(), kind, slug).await
    }

    /// Runs a statement whose first two parameters are the kind and the slug.
    async fn run(
        &mut self,
        statement: &'static str,
        kind: Kind,
        slug: &str,
        third: Option<&str>,
    ) -> sqlx::Result<()> {
        let query = sqlx::query(statement).bind(kind.name()).bind(slug);
        third
            .into_iter()
            .fold(query, |query, third| query.bind(third))
            .execute(self.connection())
            .await
            .map(drop)
    }

    /// Returns the revision that holds `body`, which is a new one unless the latest already does.
    pub async fn save(&mut self, kind: Kind, slug: &str, body: &str) -> sqlx::Result<i64> {
        let revision = match self.history(kind, slug).await?.first() {
            Some(latest) if latest.body == body => return Ok(latest.revision),
            latest => latest.map_or(1, |latest| latest.revision + 1),
        };
        self.run(
            "INSERT INTO content (kind, slug) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            kind,
            slug,
            None,
        )
        .await?;
        sqlx::query("INSERT INTO content_revisions (kind, slug, revision, body, author, created_at) VALUES ($1, $2, $3, $4, $5, $6)")
            .bind(kind.name())
            .bind(slug)
            .bind(revision)
            .bind(body)
            .bind(self.author.name())
            .bind(clock::now().0)
            .execute(self.connection())
            .await?;
        Ok(revision)
    }

    /// As `save`, for what is not published in the same change.
    pub async fn save_draft(&mut self, kind: Kind, slug: &str, body: &str) -> sqlx::Result<i64> {
        let revision = self.save(kind, slug, body).await?;
        self.audit_draft(kind, slug, revision).await?;
        Ok(revision)
    }

    pub async fn audit_draft(&mut self, kind: Kind, slug: &str, revision: i64) -> sqlx::Result<()> {
        self.audit_item("saved a draft of", kind, slug, &format!("Revision {revision}")).await
    }

    pub async fn mark_imported(
        &mut self,
        kind: Kind,
        slug: &str,
        revision: i64,
        role: &str,
    ) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE content_revisions SET imported_as = $4 WHERE kind = $1 AND slug = $2 AND revision = $3",
        );
        let query = query.bind(kind.name()).bind(slug).bind(revision).bind(role);
        query.execute(self.connection()).await.map(drop)
    }

    /// Makes one edit to what is published and to the draft above it, which stays a draft.
    pub async fn revise(
        &mut self,
        kind: Kind,
        slug: &str,
        edit: &(dyn Fn(&mut Value) + Sync),
    ) -> sqlx::Result<()> {
        let edited = |revision: &Revision| {
            let before = revision.value();
            let mut record = before.clone();
            edit(&mut record);
            kind.body_of(&record).ok().filter(|_| record != before)
        };
        let history = self.history(kind, slug).await?;

        let published = history.iter().find(|revision| revision.is_published()).and_then(edited);
        if let Some(body) = &published {
            self.save_and_publish(kind, slug, body).await?;
        }

        if let Some(draft) = history.first().filter(|latest| !latest.is_published())
            && let Some(body) = edited(draft).or_else(|| published.map(|_| draft.body.clone()))
        {
            self.save_draft(kind, slug, &body).await?;
        }
        Ok(())
    }

    /// Shows this revision to readers, or none.
    pub async fn publish(
        &mut self,
        kind: Kind,
        slug: &str,
        revision: Option<i64>,
    ) -> sqlx::Result<()> {
        match revision {
            Some(revision) => {
                self.audit_item("published", kind, slug, &format!("Revision {revision}")).await?
            }
            None => self.audit_item("withdrew", kind, slug, "").await?,
        }
        let query = sqlx::query(
            "UPDATE content SET published_revision = NULLIF($3, 0) WHERE kind = $1 AND slug = $2",
        );
        query
            .bind(kind.name())
            .bind(slug)
            .bind(revision.unwrap_or(0))
            .execute(self.connection())
            .await
            .map(drop)
    }

    pub async fn save_and_publish(
        &mut self,
        kind: Kind,
        slug: &str,
        body: &str,
    ) -> sqlx::Result<()> {
        let revision = self.save(kind, slug, body).await?;
        self.publish(kind, slug, Some(revision)).await
    }

    /// Its history goes with it, and its old addresses lead to the new one.
    pub async fn rename(&mut self, kind: Kind, old: &str, new: &str) -> sqlx::Result<()> {
        self.run(
            "UPDATE content SET slug = $3 WHERE kind = $1 AND slug = $2",
            kind,
            old,
            Some(new),
        )
        .await?;
        self.run(
            "DELETE FROM content_redirects WHERE kind = $1 AND old_slug = $2",
            kind,
            new,
            None,
        )
        .await?;
        self.audit_item("moved", kind, old, &format!("To {new}")).await?;
        self.redirect(kind, old, new).await
    }

    pub async fn redirect(&mut self, kind: Kind, old: &str, new: &str) -> sqlx::Result<()> {
        let statement = "INSERT INTO content_redirects (kind, old_slug, slug) VALUES ($1, $2, $3)
                         ON CONFLICT (kind, old_slug) DO UPDATE SET slug = $3";
        self.run(statement, kind, old, Some(new)).await
    }

    pub async fn delete(&mut self, kind: Kind, slug: &str) -> sqlx::Result<()> {
        // Only its unpublished record has kept a system's modules from readers.
        if kind == Kind::System
            && self.history(Kind::Software, slug).await?.iter().any(Revision::is_published)
        {
            self.publish(Kind::Software, slug, None).await?;
        }

        self.audit_item("deleted", kind, slug, "").await?;
        self.run("DELETE FROM content WHERE kind = $1 AND slug = $2", kind, slug, None).await
    }
}
