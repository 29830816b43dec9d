//! Search over everything that is published.

mod excerpt;
mod index;
mod query;
mod sources;
mod starts;
mod words;
mod writer;

pub use index::{Index, PAGES_INDEXED};
pub use query::Found;
