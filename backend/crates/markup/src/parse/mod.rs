//! From text to a tree, in three steps: `rewrite` makes CommonMark of Material's blocks, `tree`
//! parses that, and `blocks` and `inlines` give the nodes their meaning.

mod blocks;
mod formulas;
mod inlines;
mod markers;
mod rewrite;
mod size;
pub(crate) mod tags;
mod tree;

use std::ops::Range;

use pulldown_cmark::Options;

use crate::Node;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_GFM)
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_DEFINITION_LIST);

pub struct Document {
    pub nodes: Vec<Node>,
    pub definitions: Vec<Definition>,
}

/// A line such as `[slurm]: running/slurm.md`.
pub struct Definition {
    pub url: String,
    pub span: Range<usize>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "The text is shown unformatted, because it has more than 100,000 elements or nests more than 50 deep. Split it, or close its HTML tags."
)]
pub struct TooIntricate;

pub fn parse(text: &str) -> Result<Document, TooIntricate> {
    let rewritten = rewrite::to_commonmark(text);
    let mut document = tree::build(&rewritten)?;

    document.nodes = blocks::arrange(document.nodes, &rewritten.markers);
    inlines::refine(&mut document.nodes);
    Ok(document)
}

/// The parts of a text in which Markdown means nothing: code and HTML. They are in order.
pub fn verbatim_ranges(text: &str) -> Vec<Range<usize>> {
    rewrite::survey(text, &markers::candidates(text)).verbatim
}
