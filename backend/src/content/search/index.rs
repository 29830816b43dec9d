//! The index, which a publish changes only where the site changed.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, LazyLock},
};

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::workers;
use hpc_portal_markup::pattern;
use prometheus_client::metrics::counter::Counter;
use tantivy::{
    IndexReader, IndexSettings, ReloadPolicy, Searcher, Term, doc,
    schema::{
        FAST, Field, INDEXED, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions,
    },
    tokenizer::{
        AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, SimpleTokenizer, Stemmer,
        TextAnalyzer, TokenizerManager,
    },
};
use tokio::sync::{Mutex, OnceCell};

use super::{
    sources::{self, Page, Source},
    starts,
    writer::Writer,
};
use crate::content::{
    Site,
    site::{Docs, differing_docs},
};

pub static PAGES_INDEXED: LazyLock<Counter> = LazyLock::new(Counter::default);

/// A word of this length or more is not indexed.
const LONG_WORD_BYTES: usize = 64;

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

    pub async fn snapshot(&self, site: &Site) -> tantivy::Result<&Snapshot> {
        self.snapshot.get_or_try_init(|| self.update(site)).await
    }

    async fn update(&self, site: &Site) -> tantivy::Result<Snapshot> {
        let mut shared = self.indexer.lock().await;

        workers::run(|| {
            // An indexer whose update fails is not put back, so the next search starts afresh.
            let mut indexer = match shared.take() {
                Some(indexer) => indexer,
                None => Indexer::new()?,
            };

            indexer.update(site)?;
            shared.insert(indexer).snapshot()
        })
        .await
    }
}

/// The index as it was for one site. Later updates do not change it.
pub struct Snapshot {
    pub searcher: Searcher,
    pub(super) fields: Fields,
    /// By segment and number. `None` stands for one that is deleted.
    pub(super) documents: Vec<Vec<Option<Document>>>,
}

#[derive(Clone)]
pub(super) struct Document {
    pub visibility: Visibility,
    pub page: Arc<Page>,
}

#[derive(Clone, Copy)]
pub(super) struct Fields {
    id: Field,
    pub title: Field,
    pub headings: Field,
    pub terms: Field,
    pub body: Field,
    pub starts: Field,
}

/// Splits a text into the stems that the index holds.
pub(super) fn analyser() -> TextAnalyzer {
    TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(RemoveLongFilter::limit(LONG_WORD_BYTES))
        .filter(LowerCaser)
        .filter(AsciiFoldingFilter)
        .filter(Stemmer::new(Language::English))
        .build()
}

/// The words within names such as `PyTorch` and `OpenMPI`, by which people also know them.
fn inner_words(title: &str) -> impl Iterator<Item = &str> {
    let names = pattern!(r"[a-z]([A-Z][A-Za-z]{2,})").captures_iter(title);
    names.filter_map(|name| Some(name.get(1)?.as_str()))
}

/// Tantivy's index, and the pages that are in it.
struct Indexer {
    index: tantivy::Index,
    fields: Fields,
    /// The docs as they were indexed. There are too many to take a fingerprint of each.
    docs: Docs,
    /// The pages of the docs, by their slugs.
    doc_pages: HashMap<String, IndexedPage>,
    /// The other pages, by their sources' fingerprints.
    pages: HashMap<String, IndexedPage>,
    last_id: u64,
}

struct IndexedPage {
    id: u64,
    visibility: Visibility,
    page: Arc<Page>,
}

impl Indexer {
    fn new() -> tantivy::Result<Self> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("words")
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let text = TextOptions::default().set_indexing_options(indexing.clone());
        // The page that explains an option best also explains many others.
        let any_length =
            TextOptions::default().set_indexing_options(indexing.set_fieldnorms(false));

        let mut schema = Schema::builder();
        let fields = Fields {
            id: schema.add_u64_field("id", INDEXED | FAST),
            title: schema.add_text_field("title", text.clone()),
            headings: schema.add_text_field("headings", text.clone()),
            terms: schema.add_text_field("terms", any_length),
            body: schema.add_text_field("body", text),
            starts: schema.add_text_field("starts", STRING),
        };

        let analysers = TokenizerManager::default();
        analysers.register("words", analyser());
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };

        let index = tantivy::Index::builder()
            .schema(schema.build())
            .settings(settings)
            .tokenizers(analysers)
            .create_in_ram()?;
        Ok(Self {
            index,
            fields,
            docs: Docs::new(),
            doc_pages: HashMap::new(),
            pages: HashMap::new(),
            last_id: 0,
        })
    }

    /// Deletes the pages that the site has changed or lost, and adds those that are new.
    fn update(&mut self, site: &Site) -> tantivy::Result<()> {
        let mut stale = std::mem::take(&mut self.pages);
        let mut new = Vec::new();

        for source in sources::others(site) {
            let fingerprint = source.fingerprint();
            let indexed = stale.get(&fingerprint);

            if indexed.is_some_and(|indexed| indexed.page.has_current_figures(site)) {
                self.pages.extend(stale.remove_entry(&fingerprint));
            } else {
                new.push((fingerprint, source));
            }
        }

        let stale_docs = self.stale_docs(site);
        if stale.is_empty() && new.is_empty() && stale_docs.is_empty() {
            return Ok(());
        }

        let mut writer = Writer::new(&self.index)?;
        for indexed in stale.into_values() {
            writer.delete(Term::from_field_u64(self.fields.id, indexed.id));
        }

        for (fingerprint, source) in new {
            // A catalogue may list a package twice.
            if self.pages.contains_key(&fingerprint) {
                continue;
            }

            let indexed = self.add_page(&mut writer, site, source)?;
            self.pages.insert(fingerprint, indexed);
        }
        for slug in stale_docs {
            self.renew_doc(&mut writer, site, slug)?;
        }

        writer.commit()
    }

    /// The slugs of the docs that are new, changed or gone, or that quote a figure which has changed.
    fn stale_docs(&self, site: &Site) -> BTreeSet<String> {
        let outdated =
            self.doc_pages.iter().filter(|(_, indexed)| !indexed.page.has_current_figures(site));
        let changed = differing_docs(&self.docs, &site.docs).into_iter().map(str::to_owned);

        outdated.map(|(slug, _)| slug.clone()).chain(changed).collect()
    }

    fn renew_doc(&mut self, writer: &mut Writer, site: &Site, slug: String) -> tantivy::Result<()> {
        self.docs.remove(&slug);
        if let Some(indexed) = self.doc_pages.remove(&slug) {
            writer.delete(Term::from_field_u64(self.fields.id, indexed.id));
        }

        if let Some(doc) = site.docs.get(&slug) {
            let indexed = self.add_page(writer, site, sources::of_doc(&slug, doc))?;
            self.doc_pages.insert(slug.clone(), indexed);
            self.docs.insert(slug, doc.clone());
        }
        Ok(())
    }

    fn add_page(
        &mut self,
        writer: &mut Writer,
        site: &Site,
        source: Source,
    ) -> tantivy::Result<IndexedPage> {
        let visibility = source.visibility;
        let (page, explained) = source.read(site);
        self.last_id += 1;

        let Fields { id, title, headings, terms, body, starts } = self.fields;
        let mut texts = vec![(title, page.title.as_str()), (body, page.text.as_str())];
        texts.extend(inner_words(&page.title).map(|word| (title, word)));
        texts.extend(page.headings.iter().map(|heading| (headings, heading.text.as_str())));
        texts.extend(explained.iter().map(|term| (terms, term.as_str())));

        let mut document = doc!(id => self.last_id);
        for (field, text) in texts {
            document.add_text(field, text);

            for term in starts::terms(field, text) {
                document.add_text(starts, term);
            }
        }
        writer.add(document)?;
        PAGES_INDEXED.inc();

        Ok(IndexedPage { id: self.last_id, visibility, page: Arc::new(page) })
    }

    fn snapshot(&self) -> tantivy::Result<Snapshot> {
        let reader: IndexReader =
            self.index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let searcher = reader.searcher();
        let all = self.pages.values().chain(self.doc_pages.values());
        let by_id: HashMap<u64, &IndexedPage> = all.map(|indexed| (indexed.id, indexed)).collect();

        let mut documents = Vec::new();
        for segment in searcher.segment_readers() {
            let ids = segment.fast_fields().u64("id")?;
            let document = |number| {
                let indexed = by_id.get(&ids.first(number)?)?;
                Some(Document { visibility: indexed.visibility, page: indexed.page.clone() })
            };
            documents.push((0..segment.max_doc()).map(document).collect());
        }

        Ok(Snapshot { searcher, fields: self.fields, documents })
    }
}
