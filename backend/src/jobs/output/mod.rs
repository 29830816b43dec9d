//! A job's output: its end at once, however long it is, and then what is added.

mod file;
mod follower;
mod range;

pub use file::{OutputFile, TAIL_BYTES, Tail, locate, tail};
pub use follower::Follower;
pub use range::byte_range;
