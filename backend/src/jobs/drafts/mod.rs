//! Where a draft can come from: a past job, a file on the cluster, or nothing.

mod file;
mod opened;
mod starter;
mod submitted;

pub use file::from_file;
pub use opened::{OpenedDraft, edited};
pub use starter::{
    open_starter_after, open_starter_for, open_starter_in, starter, starter_in, starter_without_gpu,
};
pub use submitted::as_submitted;
