//! The modules that each system offers.

pub mod api;
pub mod lmod;
mod pages;

pub use pages::{router, view};
