//! Telling people, in the portal and by e-mail, when their jobs start, end or fail.

mod api;
mod due;
mod pages;
mod watch;
pub mod watcher;
mod wording;

pub use api::router as api;
pub use pages::router;
