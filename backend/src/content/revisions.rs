//! Reading what is stored.

use std::collections::BTreeMap;

use hpc_portal_shared::timestamp::Timestamp;
use serde_json::Value;
use sqlx::{AnyPool, FromRow};

use super::Kind;

pub async fn generation(db: &mut sqlx::AnyConnection) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT counter FROM content_generation").fetch_one(db).await
}

fn with_kinds(rows: Vec<(String, String, String)>) -> impl Iterator<Item = (Kind, String, String)> {
    rows.into_iter().filter_map(|(kind, slug, text)| Some((Kind::named(&kind)?, slug, text)))
}

/// Each with its slug and body.
pub async fn published(db: &AnyPool) -> sqlx::Result<Vec<(Kind, String, String)>> {
    let rows = sqlx::query_as(
        "SELECT c.kind, c.slug, body FROM content c JOIN content_revisions r
         ON r.kind = c.kind AND r.slug = c.slug AND r.revision = published_revision",
    );
    Ok(with_kinds(rows.fetch_all(db).await?).collect())
}

pub async fn redirects(db: &AnyPool) -> sqlx::Result<BTreeMap<(Kind, String), String>> {
    let rows =
        sqlx::query_as("SELECT kind, old_slug, slug FROM content_redirects").fetch_all(db).await?;
    Ok(with_kinds(rows).map(|(kind, old, new)| ((kind, old), new)).collect())
}

#[derive(Clone, FromRow)]
pub struct Revision {
    pub slug: String,
    pub revision: i64,
    pub body: String,
    pub author: String,
    created_at: i64,
    /// Of its item.
    pub published_revision: Option<i64>,
}

impl Revision {
    pub fn created_at(&self) -> Timestamp {
        Timestamp(self.created_at)
    }

    pub fn is_published(&self) -> bool {
        self.published_revision == Some(self.revision)
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn title(&self) -> String {
        let value = self.value();
        value["title"].as_str().or(value["name"].as_str()).unwrap_or(&self.slug).to_owned()
    }
}

macro_rules! select {
    ($condition:literal) => {
        sqlx::query_as(concat!(
            "SELECT r.slug, revision, body, author, created_at, published_revision FROM content c
             JOIN content_revisions r ON r.kind = c.kind AND r.slug = c.slug WHERE c.kind = $1 AND ",
            $condition
        ))
    };
}

/// The newest revision of each item, by slug.
pub async fn latest(db: &AnyPool, kind: Kind) -> sqlx::Result<Vec<Revision>> {
    let query = select!(
        "revision = (SELECT MAX(revision) FROM content_revisions o WHERE o.kind = c.kind AND o.slug = c.slug)"
    );
    let mut all: Vec<Revision> = query.bind(kind.name()).fetch_all(db).await?;
    // The two databases sort text differently.
    all.sort_by(|one, other| one.slug.split('/').cmp(other.slug.split('/')));
    Ok(all)
}

/// Newest first.
pub async fn of_item<'a>(
    db: impl sqlx::Executor<'a, Database = sqlx::Any>,
    kind: Kind,
    slug: &str,
) -> sqlx::Result<Vec<Revision>> {
    if kind.check_slug(slug).is_err() {
        return Ok(Vec::new());
    }
    select!("c.slug = $2 ORDER BY revision DESC").bind(kind.name()).bind(slug).fetch_all(db).await
}
