//! What those who run the portal watch: request logs, metrics and readiness.

mod metrics;
mod pages;
mod readiness;
mod requests;
mod store;

pub use metrics::Metrics;
pub use pages::{Visit, router};
