//! Search over everything that is published.

mod excerpt;
mod index;
mod query;
mod sources;
mod words;

pub use index::{Index, PAGES_INDEXED};
pub use query::Found;
