//! The index, which a publish changes only where the site changed.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    sync::{Arc, LazyLock},
};

use hpc_portal_base::workers;
use hpc_portal_search::{self as search, PageId, Snapshot, Update};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Mutex, OnceCell};

use super::sources::{self, Source};
use crate::content::{
    Site,
    markdown::Quotes,
    site::{Docs, differing_docs},
};

pub static PAGES_INDEXED: LazyLock<Counter> = LazyLock::new(Counter::default);

/// One site's index. The first search brings it up to date, and others wait for that.
#[derive(Default)]
pub struct Index {
    snapshot: OnceCell<Snapshot>,
    /// The indexer is shared with the sites before and after this one.
    indexer: Arc<Mutex<Option<Indexer>>>,
}

impl Index {
    /// The index for the site that follows a publish.
    pub fn successor(&self) -> Self {
        Self { snapshot: OnceCell::new(), indexer: self.indexer.clone() }
    }

    pub async fn snapshot(&self, site: &Site) -> search::Result<&Snapshot> {
        self.snapshot.get_or_try_init(|| self.update(site)).await
    }

    async fn update(&self, site: &Site) -> search::Result<Snapshot> {
        let mut shared = self.indexer.lock().await;

        workers::run(|| {
            // An indexer whose update fails is not put back, so the next search starts afresh.
            let mut indexer = match shared.take() {
                Some(indexer) => indexer,
                None => Indexer::new()?,
            };

            indexer.update(site)?;
            shared.insert(indexer).index.snapshot()
        })
        .await
    }
}

/// The index, and what of the site is in it.
struct Indexer {
    index: search::Index,
    /// The docs as they were indexed. There are too many to take a fingerprint of each.
    docs: Docs,
    /// The pages of the docs, by their slugs.
    doc_pages: HashMap<String, IndexedPage>,
    /// The other pages, by their sources' fingerprints.
    pages: HashMap<String, IndexedPage>,
}

struct IndexedPage {
    id: PageId,
    quotes: Vec<Quotes>,
}

impl IndexedPage {
    fn add(update: &mut Update, site: &Site, source: Source) -> search::Result<Self> {
        let reading = source.read(site);
        let id = update.add(reading.page, &reading.terms)?;

        PAGES_INDEXED.inc();
        Ok(Self { id, quotes: reading.quotes })
    }

    /// Whether each figure that the page quotes is the same on this site.
    fn has_current_figures(&self, site: &Site) -> bool {
        self.quotes.iter().all(|quotes| quotes.are_current(site))
    }
}

impl Indexer {
    fn new() -> search::Result<Self> {
        Ok(Self {
            index: search::Index::new()?,
            docs: Docs::new(),
            doc_pages: HashMap::new(),
            pages: HashMap::new(),
        })
    }

    /// Deletes the pages that the site has changed or lost, and adds those that are new.
    fn update(&mut self, site: &Site) -> search::Result<()> {
        let mut stale = std::mem::take(&mut self.pages);
        let mut new = Vec::new();

        for source in sources::others(site) {
            let fingerprint = source.fingerprint();

            if stale.get(&fingerprint).is_some_and(|indexed| indexed.has_current_figures(site)) {
                self.pages.extend(stale.remove_entry(&fingerprint));
            } else {
                new.push((fingerprint, source));
            }
        }

        let stale_docs = self.stale_docs(site);
        if stale.is_empty() && new.is_empty() && stale_docs.is_empty() {
            return Ok(());
        }

        let mut update = self.index.update()?;
        for indexed in stale.into_values() {
            update.remove(indexed.id);
        }

        for (fingerprint, source) in new {
            // A catalogue may list a package twice.
            if let Entry::Vacant(entry) = self.pages.entry(fingerprint) {
                entry.insert(IndexedPage::add(&mut update, site, source)?);
            }
        }

        for slug in stale_docs {
            self.docs.remove(&slug);
            if let Some(indexed) = self.doc_pages.remove(&slug) {
                update.remove(indexed.id);
            }

            if let Some(doc) = site.docs.get(&slug) {
                let indexed = IndexedPage::add(&mut update, site, sources::of_doc(&slug, doc))?;
                self.doc_pages.insert(slug.clone(), indexed);
                self.docs.insert(slug, doc.clone());
            }
        }

        update.commit()
    }

    /// The slugs of the docs that are new, changed or gone, or that quote a figure which has changed.
    fn stale_docs(&self, site: &Site) -> BTreeSet<String> {
        let outdated = self.doc_pages.iter().filter(|(_, page)| !page.has_current_figures(site));
        let changed = differing_docs(&self.docs, &site.docs).into_iter().map(str::to_owned);

        outdated.map(|(slug, _)| slug.clone()).chain(changed).collect()
    }
}
