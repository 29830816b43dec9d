//! The centre's documentation: pages in a tree.

pub mod api;
mod menu;
mod pages;

pub use pages::{router, view};
