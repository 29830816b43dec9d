//! MediaWiki and DokuWiki markup, as Markdown. Text with no markup is read as a copy of a rendered page.

mod blocks;
mod closers;
mod dialect;
mod document;
mod escaping;
mod inline;
mod links;
mod page;
mod plain;
mod tables;
#[cfg(test)]
mod tests;
mod verbatim;

pub(super) use document::read;
