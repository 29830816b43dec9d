//! System records and their pages.

pub mod api;
pub mod drift;
mod from_slurm;
mod list;
mod pages;

pub use from_slurm::redraft;
pub use pages::{Card, router, view};
