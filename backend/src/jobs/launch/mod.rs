//! Giving a job the surroundings that it would have if it were submitted over SSH.

mod checks;
mod environment;
pub mod launcher;
mod prepare;

pub use checks::{check, lost_arguments};
pub use prepare::{Launch, directory, prepare};
