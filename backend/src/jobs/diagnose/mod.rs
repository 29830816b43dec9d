//! Why a job waits or failed, and how well it used what it held.

mod analysis;
mod analyst;
mod efficiency;
mod evidence;
mod failure;
mod fix;
mod limits;
mod module_load;
mod verdict;
mod waiting;
pub mod watcher;

pub use analysis::Analysis;
pub use analyst::Analyst;
pub use verdict::{cause_of, has_settled};
