//! From a benchmark's raw output to a stored run.

mod batch;
mod dates;
mod incoming;
mod labels;
mod parsing;

pub use batch::all;
pub use incoming::Incoming;
pub use labels::Labels;
pub use parsing::read;
