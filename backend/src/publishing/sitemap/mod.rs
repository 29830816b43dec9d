//! What search engines are told of the site.

mod listing;
mod pages;

pub use pages::router;
