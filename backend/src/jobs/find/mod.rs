//! Finding one job, or one whole array, for someone who may see it.

mod found_job;
mod lookup;
mod tasks;

pub use found_job::FoundJob;
pub use lookup::look_up;
pub use tasks::Tasks;
