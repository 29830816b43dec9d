//! Where staff write and publish.

mod actions;
mod diff;
mod edit;
mod examples;
mod links;
mod overview;
mod pages;
mod target;
mod uploads;
mod warnings;

pub use pages::router;
