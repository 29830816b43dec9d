//! Reading what is stored.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_base::secret;
use hpc_portal_shared::timestamp::Timestamp;
use serde_json::Value;
use sqlx::{AnyConnection, AnyPool};

use super::records::Kind;

pub async fn generation(db: &mut AnyConnection) -> sqlx::Result<i64> {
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

pub async fn unpublished(db: &AnyPool, kind: Kind) -> sqlx::Result<BTreeSet<String>> {
    let query = sqlx::query_scalar(
        "SELECT slug FROM content WHERE kind = $1 AND published_revision IS NULL",
    );
    let slugs: Vec<String> = query.bind(kind.name()).fetch_all(db).await?;
    Ok(slugs.into_iter().collect())
}

pub async fn moved_to(
    db: &mut AnyConnection,
    kind: Kind,
    slug: &str,
) -> sqlx::Result<Option<String>> {
    if kind.check_slug(slug).is_err() {
        return Ok(None);
    }
    let query =
        sqlx::query_scalar("SELECT slug FROM content_redirects WHERE kind = $1 AND old_slug = $2");
    query.bind(kind.name()).bind(slug).fetch_optional(db).await
}

/// The item that has this address or, if none does, had it: its present address and its history.
pub async fn find(
    db: &mut AnyConnection,
    kind: Kind,
    slug: &str,
) -> sqlx::Result<(String, Vec<Revision>)> {
    let history = of_item(&mut *db, kind, slug).await?;
    if !history.is_empty() {
        return Ok((slug.to_owned(), history));
    }

    let mut new = moved_to(db, kind, slug).await?;
    // A system can move before it has a catalogue.
    if new.is_none()
        && kind == Kind::Software
        && of_item(&mut *db, Kind::System, slug).await?.is_empty()
    {
        new = moved_to(db, Kind::System, slug).await?;
    }
    match new {
        Some(new) => of_item(db, kind, &new).await.map(|history| (new, history)),
        None => Ok((slug.to_owned(), history)),
    }
}

/// Changes whenever the item is saved, published or unpublished.
pub fn version(history: &[Revision]) -> String {
    let Some(latest) = history.first() else { return String::new() };
    format!("{}.{}", latest.stamp(), latest.published_revision.unwrap_or(0))
}

pub async fn redirects(db: &AnyPool) -> sqlx::Result<BTreeMap<(Kind, String), String>> {
    let rows =
        sqlx::query_as("SELECT kind, old_slug, slug FROM content_redirects").fetch_all(db).await?;
    Ok(with_kinds(rows).map(|(kind, old, new)| ((kind, old), new)).collect())
}

#[derive(Clone, sqlx_macros::FromRow)]
pub struct Revision {
    pub slug: String,
    pub revision: i64,
    pub body: String,
    pub author: String,
    created_at: i64,
    /// `published` or `draft` if it is a file that was imported as that, or else empty.
    pub imported_as: String,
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

    /// Tells it from the revision of the same number of another item that takes its address.
    pub fn stamp(&self) -> String {
        let Self { revision, created_at, author, body, .. } = self;
        secret::hash(format!("{revision} {created_at} {author} {body}"))
    }

    /// `Null` if it is not even JSON.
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
            "SELECT r.slug, revision, body, author, created_at, imported_as, published_revision FROM content c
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
