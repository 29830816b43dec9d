//! System records and their pages.

pub mod api;
mod card;
mod comparison;
mod drawing;
pub mod drift;
mod filter;
mod from_output;
mod from_slurm;
mod pages;

pub use card::Card;
pub use from_output::add_group_from_output;
pub use from_slurm::draft_from_slurm;
pub use pages::{router, view};
