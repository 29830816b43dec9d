//! Everything that is published, in memory. A counter in the database says when to read it again,
//! so a publish by another process shows on the next request.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use hpc_portal_api_types::{
    calendar::Event, docs::Doc, job_templates::JobTemplate, news::Post, software::Catalogue,
    visibility::Visibility,
};
use hpc_portal_shared::{system::System, timestamp::Timestamp};
use sqlx::AnyPool;
use tokio::sync::Mutex;

use super::{
    markdown,
    records::{Item, Kind},
    revisions, search,
};
use crate::{database::CachedConnection, failure::Failure};

#[derive(Clone, Default)]
pub struct Published {
    pub generation: i64,
    pub systems: BTreeMap<String, System>,
    pub docs: BTreeMap<String, Doc>,
    pub news: BTreeMap<String, Post>,
    pub events: BTreeMap<String, Event>,
    /// By system.
    pub software: BTreeMap<String, Catalogue>,
    pub templates: BTreeMap<String, JobTemplate>,
    /// From an old slug to the present one.
    pub redirects: BTreeMap<(Kind, String), String>,
    /// Published items that cannot be decoded, and are left out.
    pub unreadable: Vec<(Kind, String)>,
    /// When the next post that is dated in the future is due.
    pub next_post: Option<Timestamp>,
    /// These two are filled when first needed, and keep what a publish leaves unchanged.
    pub rendered: Arc<markdown::Cache>,
    pub index: Arc<search::Index>,
}

#[derive(Default)]
pub struct Cache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    site: Option<Arc<Published>>,
    /// When the last look at the database began, and what it gave.
    last_look: Option<(Instant, Result<Arc<Published>, Failure>)>,
    connection: CachedConnection,
}

impl Cache {
    pub async fn current(&self, db: &AnyPool) -> Result<Arc<Published>, Failure> {
        let asked = Instant::now();
        let mut cached = self.0.lock().await;
        // Requests that wait together share a look, but only one that began after they arrived.
        if let Some((_, outcome)) = cached.last_look.as_ref().filter(|(began, _)| *began > asked) {
            return outcome.clone();
        }
        let began = Instant::now();
        let outcome = Self::look(db, &mut cached).await;
        cached.last_look.insert((began, outcome)).1.clone()
    }

    /// For a request that has read the counter already.
    pub async fn at(
        &self,
        db: &AnyPool,
        generation: Option<i64>,
    ) -> Result<Arc<Published>, Failure> {
        if let Some(generation) = generation
            && let Some(site) = &self.0.lock().await.site
            && site.is_current(generation)
        {
            return Ok(site.clone());
        }
        self.current(db).await
    }

    async fn look(db: &AnyPool, cached: &mut Cached) -> Result<Arc<Published>, Failure> {
        let generation =
            cached.connection.read(db, |db| Box::pin(revisions::generation(db))).await?;
        if let Some(current) = cached.site.as_ref().filter(|site| site.is_current(generation)) {
            return Ok(current.clone());
        }
        let mut fresh = Published {
            generation,
            redirects: revisions::redirects(db).await?,
            ..Published::default()
        };
        for (kind, slug, body) in revisions::published(db).await? {
            if fresh.insert(kind, slug.clone(), &body).is_err() {
                tracing::error!(kind = kind.name(), slug, "a published item cannot be read");
                fresh.unreadable.push((kind, slug));
            }
        }
        fresh.follow_moved_systems();
        fresh.withhold(&revisions::unpublished(db, Kind::System).await?);
        if let Some(earlier) = &cached.site {
            fresh.take_over_from(earlier);
        }
        Ok(cached.site.insert(Arc::new(fresh)).clone())
    }
}

impl Published {
    fn insert(&mut self, kind: Kind, slug: String, json: &str) -> Result<(), Failure> {
        fn put<T: serde::de::DeserializeOwned>(
            all: &mut BTreeMap<String, T>,
            slug: String,
            json: &str,
        ) -> Result<(), Failure> {
            all.insert(
                slug,
                serde_json::from_str(json).map_err(|cause| Failure::internal(&cause))?,
            );
            Ok(())
        }
        match kind {
            Kind::System => put(&mut self.systems, slug, json),
            Kind::Doc => put(&mut self.docs, slug, json),
            Kind::News => put(&mut self.news, slug, json),
            Kind::Event => put(&mut self.events, slug, json),
            Kind::Software => put(&mut self.software, slug, json),
            Kind::Template => put(&mut self.templates, slug, json),
        }
    }

    /// Keeps what was drawn and indexed for the site before this one.
    fn take_over_from(&mut self, earlier: &Self) {
        earlier.rendered.forget_replaced(earlier, self);
        self.rendered = earlier.rendered.clone();
        self.index = Arc::new(earlier.index.successor());
    }

    /// The site as it would be if this were published.
    pub fn with(&self, kind: Kind, slug: &str, json: &str) -> Result<Self, Failure> {
        let mut site = Self { rendered: Arc::default(), index: Arc::default(), ..self.clone() };
        site.insert(kind, slug.to_owned(), json).map(|()| site)
    }

    pub fn items(&self) -> impl Iterator<Item = (Kind, &str, &dyn Item)> {
        fn of<T: Item>(
            kind: Kind,
            all: &BTreeMap<String, T>,
        ) -> impl Iterator<Item = (Kind, &str, &dyn Item)> {
            all.iter().map(move |(slug, item)| (kind, slug.as_str(), item as &dyn Item))
        }
        of(Kind::System, &self.systems)
            .chain(of(Kind::Doc, &self.docs))
            .chain(of(Kind::News, &self.news))
            .chain(of(Kind::Event, &self.events))
            .chain(of(Kind::Software, &self.software))
            .chain(of(Kind::Template, &self.templates))
    }

    pub fn system(&self, slug: &str) -> Result<&System, Failure> {
        self.systems.get(slug).ok_or_else(|| self.missing(Kind::System, slug))
    }

    pub fn system_name<'a>(&'a self, slug: &'a str) -> &'a str {
        self.systems.get(slug).map_or(slug, |system| &system.name)
    }

    /// Where an item has moved, and who may read it there.
    pub fn moved(&self, kind: Kind, slug: &str) -> Option<(String, Visibility)> {
        let new = self.redirects.get(&(kind, slug.to_owned()))?;
        let (.., item) = self.items().find(|(own, slug, _)| *own == kind && slug == new)?;
        Some((kind.url(new), item.visibility()))
    }

    /// "Not found", which sends a browser on if the item has moved and everyone may read it.
    pub fn missing(&self, kind: Kind, slug: &str) -> Failure {
        let moved = self.moved(kind, slug).filter(|(_, readers)| *readers == Visibility::Public);
        let moved_to = moved.map(|(url, _)| url);
        Failure {
            moved_to,
            ..Failure::not_found(format!("There is no {} called “{slug}”.", kind.one()))
        }
    }
}

impl Published {
    /// Each old name of a system, with its present one.
    pub fn moved_systems(&self) -> Vec<(String, String)> {
        let moves = self.redirects.iter().filter(|((kind, _), _)| *kind == Kind::System);
        moves.map(|((_, old), new)| (old.clone(), new.clone())).collect()
    }

    /// A revision can be older than a move of a system that it names.
    pub(super) fn follow_moved_systems(&mut self) {
        for system in self.events.values_mut().flat_map(|event| &mut event.systems) {
            if !self.systems.contains_key(system)
                && let Some(new) = self.redirects.get(&(Kind::System, system.clone()))
            {
                system.clone_from(new);
            }
        }
    }
}
