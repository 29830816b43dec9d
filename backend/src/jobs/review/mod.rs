//! Everything that can be said of a draft without sending it.

mod directories;
mod examine;
mod named_nodes;
mod room;
pub mod soonest;

pub use examine::{Examined, apply_force, check, check_size, examine, unsupported_by};
