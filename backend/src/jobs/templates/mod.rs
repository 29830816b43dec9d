//! Job templates: scripts with typed parameters. The portal ships some, admins publish more, and
//! users keep their own.

mod api;
mod changes;
mod library;
mod pages;
mod shipped;
mod store;

pub use api::router as api;
pub use pages::{router, view};
