//! The portal's Markdown: CommonMark, with the constructs of Material for MkDocs.
//!
//! `parse` gives a tree, and `draw` makes safe HTML of it. Neither knows the site.

mod attributes;
mod code_block;
pub mod draw;
pub mod html_tags;
mod node;
mod parse;
#[cfg(test)]
mod tests;

pub use attributes::{Attributes, is_anchor};
pub use code_block::CodeBlock;
pub use node::{Element, Folding, Node, Target, plain_text, walk, walk_mut};
pub use parse::{Definition, Document, TooIntricate, parse, verbatim_ranges};

/// A regular expression that is compiled when it is first used.
#[macro_export]
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}
