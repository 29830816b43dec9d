//! One update of tantivy's index.
//!
//! Tantivy's own way starts with 12 MB, and cuts a large site into many segments, each of which
//! slows every search. So the segments are written here.

use std::iter;

use tantivy::{
    Document, Index, IndexWriter, Segment, TantivyDocument, Term,
    indexer::{AddOperation, LogMergePolicy, SegmentWriter},
    schema::{Field, OwnedValue},
};

/// The least that tantivy takes for its own writer, which is given no document and so uses none.
const UNUSED_BYTES: usize = 15_000_000;
/// A segment's tables start at a share of this, and grow.
const INITIAL_SEGMENT_BYTES: usize = 500_000;
const MAX_SEGMENT_BYTES: usize = 64 << 20;

/// Segments are merged with others of their size. Below this, all count as one size.
const SMALL_SEGMENT_DOCUMENTS: u32 = 16;
/// A segment is merged once this share of its documents has been deleted.
const MAX_DELETED_SHARE: f32 = 0.3;

/// The type of the documents that tantivy's own writer is never given. Twice in each update it
/// fills a queue with room for 40,000, which would take megabytes with any other type.
struct NoDocument;

impl Document for NoDocument {
    type Value<'a> = &'a OwnedValue;
    type FieldsValuesIter<'a> = iter::Empty<(Field, &'a OwnedValue)>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        iter::empty()
    }
}

pub struct Writer {
    index: IndexWriter<NoDocument>,
    open: Option<(Segment, SegmentWriter)>,
}

impl Writer {
    pub fn new(index: &Index) -> tantivy::Result<Self> {
        let mut merge_policy = LogMergePolicy::default();
        merge_policy.set_min_layer_size(SMALL_SEGMENT_DOCUMENTS);
        merge_policy.set_del_docs_ratio_before_merge(MAX_DELETED_SHARE);

        let index = index.writer_with_num_threads(1, UNUSED_BYTES)?;
        index.set_merge_policy(Box::new(merge_policy));
        Ok(Self { index, open: None })
    }

    pub fn delete(&mut self, term: Term) {
        self.index.delete_term(term);
    }

    pub fn add(&mut self, document: TantivyDocument) -> tantivy::Result<()> {
        let (_, writer) = match &mut self.open {
            Some(open) => open,
            None => {
                let segment = self.index.new_segment();
                let writer = SegmentWriter::for_segment(INITIAL_SEGMENT_BYTES, segment.clone())?;
                self.open.insert((segment, writer))
            }
        };
        writer.add_document(AddOperation { opstamp: 0, document })?;

        if writer.mem_usage() > MAX_SEGMENT_BYTES {
            self.close_segment()?;
        }
        Ok(())
    }

    pub fn commit(mut self) -> tantivy::Result<()> {
        self.close_segment()?;
        self.index.commit()?;
        self.index.wait_merging_threads()
    }

    fn close_segment(&mut self) -> tantivy::Result<()> {
        let Some((segment, writer)) = self.open.take() else { return Ok(()) };
        let meta = segment.index().new_segment_meta(segment.id(), writer.max_doc());

        writer.finalize()?;
        self.index.add_segment(meta)
    }
}
