//! From a reader's words to hits.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Bound};

use hpc_portal_api_types::{
    search::{Hit, HitSection},
    visibility::Visibility,
};
use tantivy::{
    DocAddress, Score, Term,
    query::{
        AutomatonWeight, ConstScoreQuery, EnableScoring, PhraseQuery, Query, RangeQuery, TermQuery,
        Weight,
    },
    schema::{Field, IndexRecordOption},
};

use crate::{
    Page, Snapshot, excerpt,
    matcher::Matcher,
    ranking::{self, Candidate, WordWeights},
    scoring::FieldWeight,
    starts,
    typos::Typos,
    words::{self, Matching, Word},
};

// What a match adds in each of these places, where one in the body adds 1.
const TITLE_BOOST: f32 = 4.0;
const HEADING_BOOST: f32 = 2.0;
const TERM_BOOST: f32 = 0.3;
/// Many scripts use an option, but the page that explains it has it in a sentence.
const OPTION_BOOST: f32 = 2.0;
/// How many of a page's headings are compared with the query.
const MAX_COMPARED_HEADINGS: usize = 200;

/// The best pages that a search found.
pub struct Found<'a> {
    pages: Vec<&'a Page>,
    words: Vec<Word>,
    /// How many pages match in all.
    pub total: usize,
}

impl Found<'_> {
    /// Whether the pages have only words that are like those typed.
    pub fn is_approximate(&self) -> bool {
        self.words.iter().any(|word| word.matching != Matching::Exact)
    }

    /// The hits after the first `skip`. Each excerpt is made only when its hit is taken.
    pub fn hits(self, skip: usize) -> impl Iterator<Item = Hit> {
        let matcher = Matcher::new(self.words);
        self.pages.into_iter().skip(skip).map(move |page| hit(page, &matcher))
    }
}

impl Snapshot {
    /// Finds the best `limit` pages, by the strictest reading of the words that finds any.
    pub fn search(
        &self,
        typed: &str,
        clearance: Visibility,
        limit: usize,
    ) -> tantivy::Result<Found<'_>> {
        for words in words::readings(typed) {
            let (pages, total) = self.rank(&words, clearance, limit)?;
            if total > 0 {
                return Ok(Found { pages, words, total });
            }
        }
        Ok(Found { pages: Vec::new(), words: Vec::new(), total: 0 })
    }

    /// The best of the readable pages that match, and how many there are in all.
    fn rank(
        &self,
        words: &[Word],
        clearance: Visibility,
        limit: usize,
    ) -> tantivy::Result<(Vec<&Page>, usize)> {
        let weights = words.iter().map(|word| self.weigh(word));
        let weights: Vec<WordWeights> = weights.collect::<tantivy::Result<_>>()?;
        let mut best = BinaryHeap::new();
        let mut total = 0;

        for (segment, reader) in (0..).zip(self.searcher.segment_readers()) {
            let documents = &self.documents[segment as usize];

            for Candidate { number, score } in ranking::matches(reader, &weights)? {
                let document = documents[number as usize].as_ref();
                if document.is_none_or(|document| document.visibility > clearance) {
                    continue;
                }
                total += 1;

                // No score is negative, so their bits are in their order. The heap's top is its worst.
                let rank = (Reverse(score.to_bits()), DocAddress::new(segment, number));
                if best.len() < limit {
                    best.push(rank);
                } else if let Some(mut worst) = best.peek_mut()
                    && rank < *worst
                {
                    *worst = rank;
                }
            }
        }

        let addresses = best.into_sorted_vec().into_iter();
        Ok((addresses.filter_map(|(_, address)| self.page_at(address)).collect(), total))
    }

    fn page_at(&self, address: DocAddress) -> Option<&Page> {
        let segment = self.documents.get(address.segment_ord as usize)?;
        Some(&segment.get(address.doc_id as usize)?.as_ref()?.page)
    }

    fn weigh(&self, word: &Word) -> tantivy::Result<WordWeights> {
        let boosts = [
            (self.fields.title, TITLE_BOOST),
            (self.fields.headings, HEADING_BOOST),
            (self.fields.terms, if word.is_option { OPTION_BOOST } else { TERM_BOOST }),
            (self.fields.body, 1.0),
        ];

        boosts.into_iter().map(|(field, boost)| self.weigh_in(field, word, boost)).collect()
    }

    fn weigh_in(&self, field: Field, word: &Word, boost: Score) -> tantivy::Result<FieldWeight> {
        let scoring = EnableScoring::enabled_from_searcher(&self.searcher);
        let term = |text: &String| Term::from_field_text(field, text);

        let weight: Box<dyn Weight> = match (word.stems.as_slice(), word.matching) {
            ([stem], Matching::Exact) => {
                return FieldWeight::of_term(&self.searcher, term(stem), boost);
            }
            ([stem], Matching::Unfinished) => self.starting_with(field, stem).weight(scoring)?,
            ([_], Matching::Mistyped) => {
                Box::new(AutomatonWeight::<Typos>::new(field, word.typos()))
            }
            (stems, _) => PhraseQuery::new(stems.iter().map(term).collect()).weight(scoring)?,
        };
        Ok(FieldWeight::Query { weight, boost })
    }

    fn starting_with(&self, field: Field, start: &str) -> Box<dyn Query> {
        if let Some(indexed) = starts::term(field, start) {
            let term = Term::from_field_text(self.fields.starts, &indexed);
            let query = TermQuery::new(term, IndexRecordOption::Basic);
            return Box::new(ConstScoreQuery::new(Box::new(query), 1.0));
        }

        let first = Term::from_field_text(field, start);
        let last = Term::from_field_text(field, &format!("{start}{}", char::MAX));
        Box::new(RangeQuery::new(Bound::Included(first), Bound::Excluded(last)))
    }
}

fn hit(page: &Page, matcher: &Matcher) -> Hit {
    // A heading that has every word goes before the first place where the text has them.
    let is_in_title = matcher.are_all_in(&page.title);
    let mut sections = page.sections.iter().take(MAX_COMPARED_HEADINGS);
    let named = sections.find(|section| !is_in_title && matcher.are_all_in(&section.heading));

    let start = named.map_or(0, |section| section.offset);
    let excerpt = excerpt::find(&page.text[start..], matcher);
    let above_match = || {
        let offset = excerpt.match_offset.filter(|_| !is_in_title)?;
        page.sections.iter().rfind(|section| section.offset <= offset)
    };

    let section = named.or_else(above_match).map(|section| HitSection {
        title: section.heading.clone(),
        url: [&page.url, "#", &section.anchor].concat(),
    });

    Hit {
        kind: page.kind.to_owned(),
        title: page.title.clone(),
        url: page.url.clone(),
        snippet: excerpt.html,
        section,
    }
}
