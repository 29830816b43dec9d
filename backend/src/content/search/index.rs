//! The index, which a publish changes only where the site changed.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use hpc_portal_base::workers;
use prometheus_client::metrics::counter::Counter;
use tantivy::{
    IndexReader, IndexSettings, IndexWriter, ReloadPolicy, Searcher, Term, doc,
    indexer::LogMergePolicy,
    schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
    tokenizer::{
        AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, SimpleTokenizer, Stemmer,
        TextAnalyzer, TokenizerManager,
    },
};
use tokio::sync::{Mutex, OnceCell};

use super::{sources, sources::Page};
use crate::content::Published;

pub static PAGES_INDEXED: LazyLock<Counter> = LazyLock::new(Counter::default);

/// The least that tantivy takes. A writer lives only for one update.
const WRITER_BYTES: usize = 15_000_000;
/// Segments are merged with others of their size. Below this, all count as one size.
const SMALL_SEGMENT: u32 = 16;

/// One site's index. The first search brings it up to date, and others wait for that.
#[derive(Default)]
pub struct Index {
    snapshot: OnceCell<Snapshot>,
    /// Shared with the sites before and after this one.
    store: Arc<Mutex<Option<Store>>>,
}

impl Index {
    /// For the site that follows a publish.
    pub fn successor(&self) -> Self {
        Self { snapshot: OnceCell::new(), store: self.store.clone() }
    }

    pub async fn snapshot(&self, site: &Published) -> tantivy::Result<&Snapshot> {
        let update = async {
            let mut kept = self.store.lock().await;
            workers::run(|| -> tantivy::Result<Snapshot> {
                // A store whose update fails is not put back, so the next search starts afresh.
                let mut store = kept.take().map_or_else(Store::new, Ok)?;
                store.update(site)?;
                kept.insert(store).snapshot()
            })
            .await
        };
        self.snapshot.get_or_try_init(|| update).await
    }
}

/// The index as it was for one site. Later updates do not change it.
pub struct Snapshot {
    pub searcher: Searcher,
    pub(super) fields: Fields,
    /// By segment and document. `None` for one that is deleted.
    pub(super) pages: Vec<Vec<Option<Arc<Page>>>>,
}

#[derive(Clone, Copy)]
pub(super) struct Fields {
    id: Field,
    pub title: Field,
    pub body: Field,
    pub visibility: Field,
}

pub(super) fn analyser() -> TextAnalyzer {
    let words = TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(RemoveLongFilter::limit(64))
        .filter(LowerCaser);
    words.filter(AsciiFoldingFilter).filter(Stemmer::new(Language::English)).build()
}

struct Store {
    index: tantivy::Index,
    fields: Fields,
    /// By its source's fingerprint, each with its id.
    pages: HashMap<String, (u64, Arc<Page>)>,
    last_id: u64,
}

impl Store {
    fn new() -> tantivy::Result<Self> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("words")
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let text = TextOptions::default().set_indexing_options(indexing);

        let mut schema = Schema::builder();
        let fields = Fields {
            id: schema.add_u64_field("id", INDEXED | FAST),
            title: schema.add_text_field("title", text.clone()),
            body: schema.add_text_field("body", text),
            visibility: schema.add_u64_field("visibility", INDEXED),
        };

        let analysers = TokenizerManager::default();
        analysers.register("words", analyser());
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let plan = tantivy::Index::builder().schema(schema.build()).settings(settings);

        let index = plan.tokenizers(analysers).create_in_ram()?;
        Ok(Self { index, fields, pages: HashMap::new(), last_id: 0 })
    }

    fn update(&mut self, site: &Published) -> tantivy::Result<()> {
        let mut gone = std::mem::take(&mut self.pages);
        let mut new = Vec::new();

        for source in sources::all(site) {
            let fingerprint = source.fingerprint();
            let is_current = gone
                .get(&fingerprint)
                .is_some_and(|(_, page)| page.quotes.iter().all(|quotes| quotes.hold_on(site)));

            if is_current {
                self.pages.extend(gone.remove_entry(&fingerprint));
            } else {
                new.push((fingerprint, source));
            }
        }
        if gone.is_empty() && new.is_empty() {
            return Ok(());
        }

        let Fields { id, title, body, visibility } = self.fields;
        let mut writer = self.writer()?;
        for (old_id, _) in gone.into_values() {
            writer.delete_term(Term::from_field_u64(id, old_id));
        }

        for (fingerprint, source) in new {
            // A catalogue may list a package twice.
            if self.pages.contains_key(&fingerprint) {
                continue;
            }

            let readers = source.visibility as u64;
            let page = source.read(site);
            self.last_id += 1;
            writer.add_document(doc!(
                id => self.last_id,
                title => page.title.as_str(),
                body => page.text.as_str(),
                visibility => readers,
            ))?;

            self.pages.insert(fingerprint, (self.last_id, Arc::new(page)));
            PAGES_INDEXED.inc();
        }

        writer.commit()?;
        writer.wait_merging_threads()
    }

    fn writer(&self) -> tantivy::Result<IndexWriter> {
        let mut merging = LogMergePolicy::default();
        merging.set_min_layer_size(SMALL_SEGMENT);
        merging.set_del_docs_ratio_before_merge(0.3);

        let writer = self.index.writer_with_num_threads(1, WRITER_BYTES)?;
        writer.set_merge_policy(Box::new(merging));
        Ok(writer)
    }

    fn snapshot(&self) -> tantivy::Result<Snapshot> {
        let reader: IndexReader =
            self.index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let searcher = reader.searcher();
        let by_id: HashMap<u64, &Arc<Page>> =
            self.pages.values().map(|(id, page)| (*id, page)).collect();

        let mut pages = Vec::new();
        for segment in searcher.segment_readers() {
            let ids = segment.fast_fields().u64("id")?;
            let page = |document| by_id.get(&ids.first(document)?).copied().cloned();
            pages.push((0..segment.max_doc()).map(page).collect());
        }
        Ok(Snapshot { searcher, fields: self.fields, pages })
    }
}
