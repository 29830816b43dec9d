//! The centre's documentation: pages in a tree that follows their addresses.

pub mod api;
mod pages;
mod tree;

pub use pages::{router, view};
