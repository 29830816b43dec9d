//! The modules that each system offers.

pub mod api;
mod filter;
pub mod lmod;
mod pages;

pub use pages::{router, view};
