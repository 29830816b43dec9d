//! Search over everything that is published.

mod index;
mod sources;

pub use index::{Index, PAGES_INDEXED};
