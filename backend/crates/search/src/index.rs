//! Tantivy's index, and the pages that are in it.

use std::{collections::HashMap, sync::Arc};

use hpc_portal_api_types::visibility::Visibility;
use tantivy::{
    IndexReader, IndexSettings, ReloadPolicy, Result, Searcher, Term, doc,
    schema::{
        FAST, Field, INDEXED, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions,
    },
    tokenizer::TokenizerManager,
};

use crate::{Page, analysis, names, starts, writer::Writer};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PageId(u64);

pub struct Index {
    index: tantivy::Index,
    fields: Fields,
    documents: HashMap<PageId, Document>,
    last_id: u64,
}

/// The index as it was at one moment. Later updates do not change it.
pub struct Snapshot {
    pub(crate) searcher: Searcher,
    pub(crate) fields: Fields,
    /// By segment and number. `None` stands for one that is deleted.
    pub(crate) documents: Vec<Vec<Option<Document>>>,
}

#[derive(Clone)]
pub(crate) struct Document {
    /// A copy of the page's. It is looked at for every match, and the page only for the best.
    pub visibility: Visibility,
    pub page: Arc<Page>,
}

#[derive(Clone, Copy)]
pub(crate) struct Fields {
    id: Field,
    pub title: Field,
    pub headings: Field,
    pub terms: Field,
    pub body: Field,
    pub starts: Field,
}

impl Index {
    pub fn new() -> Result<Self> {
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
        analysers.register("words", analysis::stems());
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };

        let index = tantivy::Index::builder()
            .schema(schema.build())
            .settings(settings)
            .tokenizers(analysers)
            .create_in_ram()?;
        Ok(Self { index, fields, documents: HashMap::new(), last_id: 0 })
    }

    /// Begins a change. If that is not committed, the index must not be used again.
    pub fn update(&mut self) -> Result<Update<'_>> {
        Ok(Update { writer: Writer::new(&self.index)?, index: self })
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let reader: IndexReader =
            self.index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let searcher = reader.searcher();

        let mut documents = Vec::new();
        for segment in searcher.segment_readers() {
            let ids = segment.fast_fields().u64("id")?;
            let document = |number| self.documents.get(&PageId(ids.first(number)?)).cloned();
            documents.push((0..segment.max_doc()).map(document).collect());
        }

        Ok(Snapshot { searcher, fields: self.fields, documents })
    }
}

pub struct Update<'a> {
    index: &'a mut Index,
    writer: Writer,
}

impl Update<'_> {
    /// Adds a page. The terms that it explains are indexed with it, and not kept.
    pub fn add(&mut self, page: Page, explained_terms: &[String]) -> Result<PageId> {
        self.index.last_id += 1;
        let page_id = PageId(self.index.last_id);

        let Fields { id, title, headings, terms, body, starts } = self.index.fields;
        let mut texts = vec![(title, page.title.as_str()), (body, page.text.as_str())];
        texts.extend(names::inner_words(&page.title).map(|word| (title, word)));
        texts.extend(names::first_words(&page.title).map(|word| (title, word)));
        texts.extend(names::first_words(&page.text).map(|word| (body, word)));
        texts.extend(page.sections.iter().map(|section| (headings, section.heading.as_str())));
        texts.extend(explained_terms.iter().map(|term| (terms, term.as_str())));

        let mut document = doc!(id => page_id.0);
        for (field, text) in texts {
            document.add_text(field, text);

            for term in starts::terms(field, text) {
                document.add_text(starts, term);
            }
        }
        self.writer.add(document)?;

        let document = Document { visibility: page.visibility, page: Arc::new(page) };
        self.index.documents.insert(page_id, document);
        Ok(page_id)
    }

    pub fn remove(&mut self, page_id: PageId) {
        self.writer.delete(Term::from_field_u64(self.index.fields.id, page_id.0));
        self.index.documents.remove(&page_id);
    }

    pub fn commit(self) -> Result<()> {
        self.writer.commit()
    }
}
