//! Telling people, in the portal and by e-mail, when their jobs start, end or fail.

pub mod api;
mod pages;
pub mod watcher;

pub use pages::router;
