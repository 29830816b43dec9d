//! Dated posts, and their Atom feed.

pub mod api;
mod feed;
mod pages;
mod posts;

pub use pages::{router, view};
pub use posts::{draw_teasers, held_until, readable, teaser};
