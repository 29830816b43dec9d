//! Storage tiers, quotas and purge warnings.

pub mod api;
mod keep;
mod pages;
pub mod purge;
pub mod purge_feed;
pub mod quotas;
pub mod reminder;
pub mod tiers;
pub mod warnings;

pub use pages::router;
