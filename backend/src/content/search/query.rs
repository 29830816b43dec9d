//! From a reader's words to hits.

use hpc_portal_api_types::{
    search::{Hit, HitSection},
    visibility::Visibility,
};
use tantivy::{
    DocAddress, Term,
    collector::{Count, TopDocs},
    query::{
        BooleanQuery, BoostQuery, ConstScoreQuery, FuzzyTermQuery, PhraseQuery, Query, TermQuery,
    },
    schema::{Field, IndexRecordOption},
    snippet::SnippetGenerator,
};

use super::{
    excerpt,
    index::{Snapshot, analyser},
};

// What a query has beyond these is left out.
const MAX_QUERY_BYTES: usize = 1000;
const MAX_QUERY_WORDS: usize = 12;
const MAX_QUERY_STEMS: usize = 24;

/// A shorter word must be typed correctly.
const MIN_MISTYPED_WORD_BYTES: usize = 5;
// What a match adds in each of these places, where one in the body adds 1.
const TITLE_BOOST: f32 = 4.0;
const HEADING_BOOST: f32 = 2.0;
const TERM_BOOST: f32 = 0.3;
/// Many scripts use an option, but the page that explains it has it in a sentence.
const OPTION_BOOST: f32 = 2.0;
/// How many of a page's headings are compared with the query.
const MAX_COMPARED_HEADINGS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Matching {
    Exact,
    /// Words may be unfinished or mistyped.
    Loose,
}

/// A word, or several in quotes. `ofa_kernel` has two stems, which must then stand together.
struct Word {
    stems: Vec<String>,
    may_be_mistyped: bool,
    is_option: bool,
}

impl Word {
    fn parse_all(typed: &str) -> Vec<Self> {
        let typed = &typed[..typed.floor_char_boundary(MAX_QUERY_BYTES)];
        let texts = typed.split('"').enumerate().flat_map(|(index, part)| {
            let is_quoted = index % 2 == 1;
            if is_quoted { vec![part] } else { part.split_whitespace().collect() }
        });

        let mut words = Vec::new();
        let mut stems_left = MAX_QUERY_STEMS;

        for text in texts.take(MAX_QUERY_WORDS) {
            let mut stems = Vec::new();
            analyser().token_stream(text).process(&mut |token| stems.push(token.text.clone()));
            stems.truncate(stems_left);
            stems_left -= stems.len();

            if !stems.is_empty() {
                let may_be_mistyped =
                    text.len() >= MIN_MISTYPED_WORD_BYTES && text.chars().all(char::is_alphabetic);
                words.push(Self { stems, may_be_mistyped, is_option: text.starts_with('-') });
            }
        }
        words
    }

    fn query(&self, field: Field, matching: Matching) -> Box<dyn Query> {
        let terms: Vec<Term> =
            self.stems.iter().map(|stem| Term::from_field_text(field, stem)).collect();

        match terms.as_slice() {
            [term] if matching == Matching::Loose => {
                let max_edits = u8::from(self.may_be_mistyped);
                let is_swap_one_edit = true;
                Box::new(FuzzyTermQuery::new_prefix(term.clone(), max_edits, is_swap_one_edit))
            }
            [term] => Box::new(TermQuery::new(term.clone(), IndexRecordOption::WithFreqs)),
            _ => Box::new(PhraseQuery::new(terms)),
        }
    }
}

impl Snapshot {
    /// Returns some of the hits, and how many there are in all. If the words as typed find nothing,
    /// they are taken as unfinished or mistyped.
    pub fn search(
        &self,
        typed: &str,
        clearance: Visibility,
        skip: usize,
        limit: usize,
    ) -> tantivy::Result<(Vec<Hit>, usize)> {
        let words = Word::parse_all(typed);
        if words.is_empty() {
            return Ok((Vec::new(), 0));
        }

        let stems: Vec<String> = words.iter().flat_map(|word| word.stems.clone()).collect();
        let skip = skip.min(self.searcher.num_docs() as usize);

        for matching in [Matching::Exact, Matching::Loose] {
            let query = self.query(&words, clearance, matching);
            let top_docs = TopDocs::with_limit(limit).and_offset(skip).order_by_score();
            let (best, total) = self.searcher.search(&query, &(top_docs, Count))?;
            if total == 0 {
                continue;
            }

            let mut snippets = SnippetGenerator::create(&self.searcher, &query, self.fields.body)?;
            snippets.set_max_num_chars(excerpt::MAX_CHARACTERS);

            let hits =
                best.into_iter().filter_map(|(_, address)| self.hit(address, &stems, &snippets));
            return Ok((hits.collect(), total));
        }

        Ok((Vec::new(), 0))
    }

    fn hit(
        &self,
        address: DocAddress,
        stems: &[String],
        snippets: &SnippetGenerator,
    ) -> Option<Hit> {
        let segment = self.pages.get(address.segment_ord as usize)?;
        let page = segment.get(address.doc_id as usize)?.as_ref()?;

        // A heading that has every word goes before the first place where the text has them.
        let is_in_title = has_all(&page.title, stems);
        let mut headings = page.headings.iter().take(MAX_COMPARED_HEADINGS);
        let named = headings.find(|heading| !is_in_title && has_all(&heading.text, stems));

        let start = named.map_or(0, |heading| heading.offset);
        let excerpt = excerpt::find(&page.text[start..], stems, snippets);
        let above_match = || {
            let offset = excerpt.match_offset.filter(|_| !is_in_title)?;
            page.headings.iter().rfind(|heading| heading.offset <= offset)
        };

        let section = named.or_else(above_match).map(|heading| HitSection {
            title: heading.text.clone(),
            url: format!("{}#{}", page.url, heading.id),
        });

        Some(Hit {
            kind: page.kind.name().to_owned(),
            title: page.title.clone(),
            url: page.url.clone(),
            snippet: excerpt.html,
            section,
        })
    }

    fn query(&self, words: &[Word], clearance: Visibility, matching: Matching) -> BooleanQuery {
        let mut required: Vec<Box<dyn Query>> = Vec::new();

        for word in words {
            let boosts = [
                (self.fields.title, TITLE_BOOST),
                (self.fields.headings, HEADING_BOOST),
                (self.fields.terms, if word.is_option { OPTION_BOOST } else { TERM_BOOST }),
                (self.fields.body, 1.0),
            ];

            let in_field = |(field, boost)| {
                Box::new(BoostQuery::new(word.query(field, matching), boost)) as Box<dyn Query>
            };
            required.push(Box::new(BooleanQuery::union(boosts.map(in_field).into())));
        }

        let levels =
            (0..=clearance as u64).map(|level| Term::from_field_u64(self.fields.visibility, level));
        let readable = BooleanQuery::new_multiterms_query(levels.collect());
        required.push(Box::new(ConstScoreQuery::new(Box::new(readable), 0.0)));

        BooleanQuery::intersection(required)
    }
}

/// Whether a short text has each stem. A stem is the start of its word, but for a last `i`.
fn has_all(text: &str, stems: &[String]) -> bool {
    let text = text.to_lowercase();
    stems.iter().all(|stem| text.contains(excerpt::prefix_of(stem)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_has_few_stems_however_it_is_written() {
        let cases =
            [("a ".repeat(30_000), 12), ("a-".repeat(30_000), 24), ("a-b-c ".repeat(99), 24)];

        for (typed, expected) in cases {
            let words = Word::parse_all(&typed);

            let stem_count: usize = words.iter().map(|word| word.stems.len()).sum();
            assert_eq!(stem_count, expected);
        }
    }
}
