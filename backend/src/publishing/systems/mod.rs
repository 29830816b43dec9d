//! System records and their pages.

pub mod api;
mod card;
mod comparison;
pub mod drift;
mod filter;
mod from_slurm;
mod pages;

pub use card::Card;
pub use from_slurm::draft_from_slurm;
pub use pages::{router, view};
