//! What one word scores in one field of each document.
//!
//! A common word is in most documents, and tantivy's scorer costs two calls for each. So the list
//! of a plain term is read here, a block at a time.

use tantivy::{
    DocId, DocSet, Result, Score, Searcher, SegmentReader, TERMINATED, Term,
    fieldnorm::FieldNormReader,
    postings::BlockSegmentPostings,
    query::{Bm25Weight, Scorer, Weight},
    schema::IndexRecordOption,
};

/// An estimate of how many documents can be gone through in the time of looking one up.
const LOOKUP_COST: usize = 4;

/// For the whole index.
pub enum FieldWeight {
    Term { term: Term, bm25: Bm25Weight },
    Query { weight: Box<dyn Weight>, boost: Score },
}

/// For one segment.
pub enum FieldScorer<'a> {
    Term { blocks: Box<BlockSegmentPostings>, lengths: FieldNormReader, bm25: &'a Bm25Weight },
    Query(Box<dyn Scorer>),
}

impl FieldWeight {
    pub fn of_term(searcher: &Searcher, term: Term, boost: Score) -> Result<Self> {
        let bm25 = Bm25Weight::for_terms(searcher, std::slice::from_ref(&term))?.boost_by(boost);
        Ok(Self::Term { term, bm25 })
    }

    /// `None` if no document of the segment has the word in this field.
    pub fn scorer(&self, segment: &SegmentReader) -> Result<Option<FieldScorer<'_>>> {
        match self {
            Self::Term { term, bm25 } => {
                let index = segment.inverted_index(term.field())?;
                let Some(blocks) = index.read_block_postings(term, IndexRecordOption::WithFreqs)?
                else {
                    return Ok(None);
                };

                let lengths = segment.fieldnorms_readers().get_field(term.field())?;
                let lengths =
                    lengths.unwrap_or_else(|| FieldNormReader::constant(segment.max_doc(), 1));
                Ok(Some(FieldScorer::Term { blocks: Box::new(blocks), lengths, bm25 }))
            }
            Self::Query { weight, boost } => {
                let scorer = weight.scorer(segment, *boost)?;
                Ok((scorer.doc() != TERMINATED).then_some(FieldScorer::Query(scorer)))
            }
        }
    }
}

impl FieldScorer<'_> {
    /// About how many documents it has.
    pub fn cost(&self) -> usize {
        match self {
            Self::Term { blocks, .. } => blocks.doc_freq() as usize,
            Self::Query(scorer) => scorer.cost() as usize,
        }
    }

    /// Gives each document that has the word to `take`.
    pub fn score_all(self, mut take: impl FnMut(DocId, Score)) {
        match self {
            Self::Term { mut blocks, lengths, bm25 } => {
                while !blocks.docs().is_empty() {
                    for (number, count) in blocks.docs().iter().zip(blocks.freqs()) {
                        take(*number, bm25.score(lengths.fieldnorm_id(*number), *count));
                    }
                    blocks.advance();
                }
            }
            Self::Query(mut scorer) => {
                let mut number = scorer.doc();
                while number != TERMINATED {
                    take(number, scorer.score());
                    number = scorer.advance();
                }
            }
        }
    }

    /// Like `score_all`, but it may leave out the documents that are not `wanted`. Those ascend.
    pub fn score_wanted(
        self,
        wanted: impl ExactSizeIterator<Item = DocId>,
        mut take: impl FnMut(DocId, Score),
    ) {
        match self {
            Self::Term { .. } if self.cost() <= LOOKUP_COST * wanted.len() => self.score_all(take),
            Self::Term { mut blocks, lengths, bm25 } => {
                for number in wanted {
                    let place = blocks.seek(number);
                    if blocks.doc(place) == number {
                        take(number, bm25.score(lengths.fieldnorm_id(number), blocks.freq(place)));
                    }
                }
            }
            Self::Query(mut scorer) => {
                let mut next_match = scorer.doc();
                for number in wanted {
                    if next_match < number {
                        next_match = scorer.seek(number);
                    }
                    if next_match == number {
                        take(number, scorer.score());
                    }
                }
            }
        }
    }
}
