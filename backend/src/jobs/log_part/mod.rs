//! Which part of an output file one job wrote. A name without the job's id, such as `fit.log`, is
//! overwritten or added to by every job that uses it.

mod marks;
mod part;
mod paths;
mod writers;

pub use marks::{FileTimes, mark_before_submit};
pub use part::{Part, find};
pub use paths::{can_be_shared, has_shared_output, output_paths, shared_paths};
pub use writers::{other_writers, start_order};
