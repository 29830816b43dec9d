//! Which documents of a segment have all the words, and how well they fit.
//!
//! Tantivy's own intersection of unions scores every match of every word. Here only the rarest word
//! is gone through, and the others are looked up for the documents that it leaves.

use fixedbitset::FixedBitSet;
use tantivy::{DocId, Result, Score, SegmentReader};

use crate::scoring::{FieldScorer, FieldWeight};

/// One word in each of the fields.
pub type WordWeights = Vec<FieldWeight>;

type WordScorers<'a> = Vec<FieldScorer<'a>>;

/// A document that has each word so far.
pub struct Candidate {
    pub number: DocId,
    pub score: Score,
}

/// The documents that have each word in some field, in the order of their numbers.
pub fn matches(segment: &SegmentReader, words: &[WordWeights]) -> Result<Vec<Candidate>> {
    let mut words: Vec<WordScorers> =
        words.iter().map(|word| scorers(segment, word)).collect::<Result<_>>()?;
    words.sort_by_cached_key(|word| word.iter().map(FieldScorer::cost).sum::<usize>());

    let mut words = words.into_iter();
    let Some(rarest) = words.next().filter(|word| !word.is_empty()) else { return Ok(Vec::new()) };

    let mut scores = vec![0.0; segment.max_doc() as usize];
    let mut candidates = all_with(rarest, &mut scores);
    for word in words {
        keep_those_with(word, &mut candidates, &mut scores);
    }
    Ok(candidates)
}

/// The scorers of the fields that have the word.
fn scorers<'a>(segment: &SegmentReader, word: &'a WordWeights) -> Result<WordScorers<'a>> {
    word.iter().filter_map(|field| field.scorer(segment).transpose()).collect()
}

/// `scores` has a zero for each document.
fn all_with(word: WordScorers, scores: &mut [Score]) -> Vec<Candidate> {
    let mut matched = FixedBitSet::with_capacity(scores.len());

    for field in word {
        field.score_all(|number, score| {
            scores[number as usize] += score;
            matched.insert(number as usize);
        });
    }

    let candidate = |number: usize| Candidate { number: number as DocId, score: scores[number] };
    let mut candidates = Vec::with_capacity(matched.count_ones(..));
    candidates.extend(matched.ones().map(candidate));
    candidates
}

/// `gains` is room for a score of each document.
fn keep_those_with(word: WordScorers, candidates: &mut Vec<Candidate>, gains: &mut [Score]) {
    for candidate in candidates.iter() {
        gains[candidate.number as usize] = 0.0;
    }

    for field in word {
        let numbers = candidates.iter().map(|candidate| candidate.number);
        field.score_wanted(numbers, |number, score| gains[number as usize] += score);
    }

    // Every match scores above zero.
    candidates.retain_mut(|candidate| {
        let gain = gains[candidate.number as usize];
        candidate.score += gain;
        gain > 0.0
    });
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use tantivy::{
        Index, IndexWriter, Term,
        collector::TopDocs,
        doc,
        query::{BooleanQuery, BoostQuery, EnableScoring, Query, TermQuery},
        schema::{IndexRecordOption, Schema, TEXT},
    };

    use super::*;

    /// Low numbers are far more common than high ones.
    fn word(random: &mut Rng) -> String {
        let limit = random.usize(1..40);
        format!("w{}", random.usize(..limit))
    }

    #[test]
    fn the_matches_and_scores_are_those_of_tantivys_own_query() {
        let random = &mut Rng::with_seed(22);
        let mut schema = Schema::builder();
        let title = schema.add_text_field("title", TEXT);
        let body = schema.add_text_field("body", TEXT);

        let index = Index::create_in_ram(schema.build());
        let mut writer: IndexWriter = index.writer_with_num_threads(1, 15_000_000).unwrap();
        for _ in 0..400 {
            let text: Vec<String> = (0..random.usize(..20)).map(|_| word(random)).collect();
            writer.add_document(doc!(title => word(random), body => text.join(" "))).unwrap();
        }
        writer.commit().unwrap();
        let searcher = index.reader().unwrap().searcher();

        for _ in 0..400 {
            let mut weights = Vec::new();
            let mut required: Vec<Box<dyn Query>> = Vec::new();

            for _ in 0..random.usize(1..4) {
                let word = word(random);
                let fields = [(title, 4.0), (body, 1.0)].map(|(field, boost)| {
                    let term = Term::from_field_text(field, &word);
                    (TermQuery::new(term, IndexRecordOption::WithFreqs), boost)
                });

                let scoring = EnableScoring::enabled_from_searcher(&searcher);
                let weighed = fields.iter().map(|(query, boost)| {
                    if random.bool() {
                        FieldWeight::of_term(&searcher, query.term().clone(), *boost).unwrap()
                    } else {
                        FieldWeight::Query { weight: query.weight(scoring).unwrap(), boost: *boost }
                    }
                });
                weights.push(weighed.collect());

                let boosted = fields
                    .map(|(query, boost)| Box::new(BoostQuery::new(Box::new(query), boost)) as _);
                required.push(Box::new(BooleanQuery::union(boosted.into())));
            }

            let all = TopDocs::with_limit(400).order_by_score();
            let mut expected =
                searcher.search(&BooleanQuery::intersection(required), &all).unwrap();
            expected.sort_by_key(|(_, address)| *address);
            let found = matches(searcher.segment_reader(0), &weights).unwrap();

            assert_eq!(found.len(), expected.len());
            for (candidate, (score, address)) in found.iter().zip(expected) {
                assert_eq!(candidate.number, address.doc_id);
                assert!((candidate.score - score).abs() < 1e-3);
            }
        }
    }
}
