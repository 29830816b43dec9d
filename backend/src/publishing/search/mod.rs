//! Searching what is published.

pub mod api;
mod pages;
mod query;
mod suggestions;

pub use pages::router;
