//! Search over plain pages. An `Index` is changed page by page, and its `Snapshot` is searched.

mod analysis;
mod caseless;
mod excerpt;
mod index;
mod matcher;
mod names;
mod page;
mod query;
mod ranking;
mod scoring;
mod starts;
mod typos;
mod words;
mod writer;

pub use tantivy::{Result, TantivyError as Error};

pub use crate::{
    index::{Index, PageId, Snapshot, Update},
    page::{Page, Section},
    query::Found,
};
