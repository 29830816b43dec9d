//! Searching what is published.

pub mod api;
mod pages;
mod query;

pub use pages::router;
