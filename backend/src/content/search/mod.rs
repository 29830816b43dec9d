//! Search over everything that is published.

mod excerpt;
mod index;
pub mod query;
mod sources;

pub use index::{Index, PAGES_INDEXED};
