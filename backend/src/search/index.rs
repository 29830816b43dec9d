use serde::Serialize;
use tantivy::{
    DocAddress, IndexReader, ReloadPolicy, Term,
    collector::{Count, TopDocs},
    directory::RamDirectory,
    doc,
    query::{
        BooleanQuery, BoostQuery, ConstScoreQuery, FuzzyTermQuery, PhraseQuery, Query, TermQuery,
    },
    schema::{Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
    snippet::SnippetGenerator,
    tokenizer::{
        AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, SimpleTokenizer, Stemmer,
        TextAnalyzer, TokenizerManager,
    },
};
use utoipa::ToSchema;

use super::excerpt;
use crate::{
    content::{Kind, Published, Visibility},
    markdown, systems,
};

const MOST_WORDS: usize = 12;

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = SearchHit)]
pub struct Hit {
    /// `systems`, `docs`, `news`, `events` or `software`.
    pub kind: &'static str,
    pub title: String,
    pub url: String,
    /// HTML: escaped text, with `<mark>` round what matched.
    pub snippet: String,
}

impl Hit {
    pub fn section(&self) -> &'static str {
        Kind::named(self.kind).map_or("", Kind::many)
    }
}

pub struct Index {
    reader: IndexReader,
    /// Each with its whole text in place of a snippet.
    pages: Vec<Hit>,
    title: Field,
    body: Field,
    visibility: Field,
}

fn analyser() -> TextAnalyzer {
    let words = TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(RemoveLongFilter::limit(64))
        .filter(LowerCaser);
    words.filter(AsciiFoldingFilter).filter(Stemmer::new(Language::English)).build()
}

fn pages(site: &Published) -> Vec<(Hit, Visibility)> {
    let mut pages = Vec::new();
    for (kind, slug, item) in
        site.items().filter(|(kind, ..)| !matches!(kind, Kind::Software | Kind::Template))
    {
        let (own, lead) = match kind {
            Kind::System => (Some(slug), site.systems.get(slug).map(systems::plain_text)),
            Kind::Doc => (None, site.docs.get(slug).and_then(|it| it.summary.clone())),
            Kind::News => (None, site.news.get(slug).and_then(|it| it.summary.clone())),
            _ => (None, None),
        };
        let prose = item.prose().into_iter().map(|text| markdown::outline(site, own, text).text);
        let snippet = lead.into_iter().chain(prose).collect::<Vec<String>>().join(" ");
        pages.push((
            Hit { kind: kind.name(), title: item.title().to_owned(), url: kind.url(slug), snippet },
            item.visibility(),
        ));
    }
    for (system, catalogue) in &site.software {
        pages.extend(catalogue.packages.iter().map(|package| {
            let query = serde_urlencoded::to_string([("q", &package.name)]).unwrap_or_default();
            let hit = Hit {
                kind: Kind::Software.name(),
                title: package.name.clone(),
                url: format!("{}&{query}", Kind::Software.url(system)),
                snippet: format!(
                    "{} On {}: {}",
                    package.description.as_deref().unwrap_or_default(),
                    site.system_name(system),
                    package.modules.join(", ")
                ),
            };
            (hit, Visibility::Public)
        }));
    }
    pages
}

impl Index {
    pub fn build(site: &Published) -> tantivy::Result<Self> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("words")
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let (mut schema, text) =
            (Schema::builder(), TextOptions::default().set_indexing_options(indexing));
        let (title, body) =
            (schema.add_text_field("title", text.clone()), schema.add_text_field("body", text));
        let visibility = schema.add_u64_field("visibility", INDEXED);
        let analysers = TokenizerManager::default();
        analysers.register("words", analyser());
        let plan = tantivy::Index::builder().schema(schema.build()).tokenizers(analysers);

        // In one segment, a document's id is its place in `pages`. The size is only where it starts.
        let (mut writer, pages) =
            (plan.single_segment_index_writer(RamDirectory::create(), 1 << 20)?, pages(site));
        for (page, readers) in &pages {
            writer.add_document(doc!(title => page.title.as_str(), body => page.snippet.as_str(), visibility => *readers as u64))?;
        }
        let index = writer.finalize()?;
        let reader: IndexReader =
            index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self {
            reader,
            pages: pages.into_iter().map(|(page, _)| page).collect(),
            title,
            body,
            visibility,
        })
    }

    /// Some of the hits, and how many there are. If there are none, words may be unfinished or mistyped.
    pub fn search(
        &self,
        words: &str,
        clearance: Visibility,
        skip: usize,
        limit: usize,
    ) -> tantivy::Result<(Vec<Hit>, usize)> {
        let (searcher, mut stems) = (self.reader.searcher(), Vec::<String>::new());
        analyser().token_stream(words).process(&mut |token| stems.push(token.text.clone()));
        stems.truncate(MOST_WORDS);
        for is_loose in [false, true] {
            let Some(query) = self.query(words, clearance, is_loose) else { break };
            let best =
                TopDocs::with_limit(limit).and_offset(skip.min(self.pages.len())).order_by_score();
            let (best, total) = searcher.search(&query, &(best, Count))?;
            let mut snippets = SnippetGenerator::create(&searcher, &query, self.body)?;
            snippets.set_max_num_chars(excerpt::CHARACTERS);
            let hit = |(_, address): (f32, DocAddress)| {
                let page = self.pages.get(address.doc_id as usize)?;
                Some(Hit {
                    kind: page.kind,
                    title: page.title.clone(),
                    url: page.url.clone(),
                    snippet: excerpt::of(&page.snippet, &stems, &snippets),
                })
            };
            if total > 0 {
                return Ok((best.into_iter().filter_map(hit).collect(), total));
            }
        }
        Ok((Vec::new(), 0))
    }

    fn query(&self, words: &str, clearance: Visibility, is_loose: bool) -> Option<BooleanQuery> {
        let quoted = |(index, part): (usize, &'_ str)| {
            if index % 2 == 1 {
                vec![part.to_owned()]
            } else {
                part.split_whitespace().map(str::to_owned).collect()
            }
        };
        let mut required: Vec<Box<dyn Query>> = Vec::new();
        for word in words.split('"').enumerate().flat_map(quoted).take(MOST_WORDS) {
            // `ofa_kernel` is two tokens, which must then stand together.
            let mut tokens: Vec<String> = Vec::new();
            analyser().token_stream(&word).process(&mut |token| tokens.push(token.text.clone()));
            let in_field = |field: Field| -> Box<dyn Query> {
                let terms: Vec<Term> = tokens
                    .iter()
                    .take(MOST_WORDS)
                    .map(|token| Term::from_field_text(field, token))
                    .collect();
                match terms.as_slice() {
                    [term] if is_loose => {
                        let may_be_mistyped =
                            word.len() > 4 && word.chars().all(char::is_alphabetic);
                        Box::new(FuzzyTermQuery::new_prefix(
                            term.clone(),
                            may_be_mistyped.into(),
                            true,
                        ))
                    }
                    [term] => Box::new(TermQuery::new(term.clone(), IndexRecordOption::WithFreqs)),
                    _ => Box::new(PhraseQuery::new(terms)),
                }
            };
            if !tokens.is_empty() {
                required.push(Box::new(BooleanQuery::union(vec![
                    Box::new(BoostQuery::new(in_field(self.title), 4.0)),
                    in_field(self.body),
                ])));
            }
        }
        let levels = (0..=clearance as u64)
            .map(|level| Term::from_field_u64(self.visibility, level))
            .collect();
        required.first()?;
        required.push(Box::new(ConstScoreQuery::new(
            Box::new(BooleanQuery::new_multiterms_query(levels)),
            0.0,
        )));
        Some(BooleanQuery::intersection(required))
    }
}
