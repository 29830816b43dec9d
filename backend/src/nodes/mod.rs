//! Nodes, partitions and reservations, live.

mod api;
mod listing;
mod pages;
mod view;

pub use api::router as api;
pub use pages::router;
