//! From a reader's words to hits.

use hpc_portal_api_types::visibility::Visibility;
use serde::Serialize;
use tantivy::{
    DocAddress, Term,
    collector::{Count, TopDocs},
    query::{
        BooleanQuery, BoostQuery, ConstScoreQuery, FuzzyTermQuery, PhraseQuery, Query, TermQuery,
    },
    schema::{Field, IndexRecordOption},
    snippet::SnippetGenerator,
};
use utoipa::ToSchema;

use super::{
    excerpt,
    index::{Snapshot, analyser},
};
use crate::content::records::Kind;

/// What a query has beyond these is left out.
const MAX_BYTES: usize = 1000;
const MAX_WORDS: usize = 12;
const MAX_STEMS: usize = 24;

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

/// A word, or several in quotes. `ofa_kernel` has two stems, which must then stand together.
struct Word {
    stems: Vec<String>,
    may_be_mistyped: bool,
}

impl Word {
    fn all_of(typed: &str) -> Vec<Self> {
        let typed = &typed[..typed.floor_char_boundary(MAX_BYTES)];
        let texts = typed.split('"').enumerate().flat_map(|(index, part)| {
            let is_quoted = index % 2 == 1;
            if is_quoted { vec![part] } else { part.split_whitespace().collect() }
        });

        let mut words = Vec::new();
        let mut room = MAX_STEMS;
        for text in texts.take(MAX_WORDS) {
            let mut stems = Vec::new();
            analyser().token_stream(text).process(&mut |token| stems.push(token.text.clone()));
            stems.truncate(room);
            room -= stems.len();

            if !stems.is_empty() {
                let may_be_mistyped = text.len() > 4 && text.chars().all(char::is_alphabetic);
                words.push(Self { stems, may_be_mistyped });
            }
        }
        words
    }

    fn query(&self, field: Field, is_loose: bool) -> Box<dyn Query> {
        let terms: Vec<Term> =
            self.stems.iter().map(|stem| Term::from_field_text(field, stem)).collect();

        match terms.as_slice() {
            [term] if is_loose => Box::new(FuzzyTermQuery::new_prefix(
                term.clone(),
                self.may_be_mistyped.into(),
                true,
            )),
            [term] => Box::new(TermQuery::new(term.clone(), IndexRecordOption::WithFreqs)),
            _ => Box::new(PhraseQuery::new(terms)),
        }
    }
}

impl Snapshot {
    /// Some of the hits, and how many there are. If there are none, words may be unfinished or mistyped.
    pub fn search(
        &self,
        typed: &str,
        clearance: Visibility,
        skip: usize,
        limit: usize,
    ) -> tantivy::Result<(Vec<Hit>, usize)> {
        let words = Word::all_of(typed);
        if words.is_empty() {
            return Ok((Vec::new(), 0));
        }

        let stems: Vec<String> = words.iter().flat_map(|word| word.stems.clone()).collect();
        let skip = skip.min(self.searcher.num_docs() as usize);

        for is_loose in [false, true] {
            let query = self.query(&words, clearance, is_loose);
            let best = TopDocs::with_limit(limit).and_offset(skip).order_by_score();
            let (best, total) = self.searcher.search(&query, &(best, Count))?;
            if total == 0 {
                continue;
            }

            let mut snippets = SnippetGenerator::create(&self.searcher, &query, self.fields.body)?;
            snippets.set_max_num_chars(excerpt::CHARACTERS);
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

        Some(Hit {
            kind: page.kind.name(),
            title: page.title.clone(),
            url: page.url.clone(),
            snippet: excerpt::of(&page.text, stems, snippets),
        })
    }

    fn query(&self, words: &[Word], clearance: Visibility, is_loose: bool) -> BooleanQuery {
        let mut required: Vec<Box<dyn Query>> = Vec::new();
        for word in words {
            let in_title = BoostQuery::new(word.query(self.fields.title, is_loose), 4.0);
            let in_body = word.query(self.fields.body, is_loose);
            required.push(Box::new(BooleanQuery::union(vec![Box::new(in_title), in_body])));
        }

        let levels =
            (0..=clearance as u64).map(|level| Term::from_field_u64(self.fields.visibility, level));
        let readable = BooleanQuery::new_multiterms_query(levels.collect());
        required.push(Box::new(ConstScoreQuery::new(Box::new(readable), 0.0)));
        BooleanQuery::intersection(required)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_has_few_stems_however_it_is_written() {
        for (typed, count) in
            [("a ".repeat(30_000), 12), ("a-".repeat(30_000), 24), ("a-b-c ".repeat(99), 24)]
        {
            let words = Word::all_of(&typed);
            assert_eq!(words.iter().map(|word| word.stems.len()).sum::<usize>(), count);
        }
    }
}
