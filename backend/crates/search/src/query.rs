//! From a reader's words to hits.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Bound};

use hpc_portal_api_types::{
    search::{Hit, HitSection},
    visibility::Visibility,
};
use tantivy::{
    DocAddress, Term,
    query::{
        AutomatonWeight, ConstScoreQuery, EnableScoring, PhraseQuery, Query, RangeQuery, TermQuery,
        Weight,
    },
    schema::{Field, IndexRecordOption},
};

use crate::{
    Page, Snapshot, excerpt,
    ranking::{self, Candidate, WordWeights},
    starts,
    typos::Typos,
    words::{self, Matcher, Matching, Word},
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
        let mut matcher = Matcher::new(self.words);
        self.pages.into_iter().skip(skip).map(move |page| hit(page, &mut matcher))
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

        let in_field = |(field, boost)| Ok((self.weigh_in(field, word)?, boost));
        boosts.into_iter().map(in_field).collect()
    }

    fn weigh_in(&self, field: Field, word: &Word) -> tantivy::Result<Box<dyn Weight>> {
        let scoring = EnableScoring::enabled_from_searcher(&self.searcher);
        let term = |text: &String| Term::from_field_text(field, text);
        let [stem] = word.stems.as_slice() else {
            return PhraseQuery::new(word.stems.iter().map(term).collect()).weight(scoring);
        };

        match word.matching {
            Matching::Exact => {
                TermQuery::new(term(stem), IndexRecordOption::WithFreqs).weight(scoring)
            }
            Matching::Unfinished => {
                if let Some(start) = starts::term(field, stem) {
                    let start = Term::from_field_text(self.fields.starts, &start);
                    let query = TermQuery::new(start, IndexRecordOption::Basic);
                    return ConstScoreQuery::new(Box::new(query), 1.0).weight(scoring);
                }

                let last = format!("{stem}{}", char::MAX);
                RangeQuery::new(Bound::Included(term(stem)), Bound::Excluded(term(&last)))
                    .weight(scoring)
            }
            Matching::Mistyped => Ok(Box::new(AutomatonWeight::<Typos>::new(field, word.typos()))),
        }
    }
}

fn hit(page: &Page, matcher: &mut Matcher) -> Hit {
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
