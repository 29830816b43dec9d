//! Maintenance and courses. One entry gives the calendar item, the banner and the composer's warning.

pub mod api;
mod feed;
mod following;
mod month;
mod named_systems;
mod pages;

pub use following::follow;
pub use named_systems::settle_systems;
pub use pages::{router, view};
