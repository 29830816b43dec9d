//! Node health: reports come in, a monitor judges them, and pages show what it found.

mod acknowledgements;
mod api;
mod board;
mod changes;
mod counters;
pub mod findings;
mod forget;
mod glance;
mod history;
mod intake;
mod judging;
mod monitor;
mod node_names;
mod pages;
mod paste;
mod reports;
mod status;
mod store;
mod task;
mod topics;
mod uptime;

pub use api::router as api;
pub use glance::{Glance, glance, state_of};
pub use intake::Intake;
pub use monitor::Monitor;
pub use pages::router;
pub use store::uptime::{DaySamples, SampleCounts, add_missing_days};
pub use task::run;
