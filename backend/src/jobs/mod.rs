//! Submitting, finding, following and cancelling jobs.

pub mod api;
pub mod composer;
mod control;
mod find;
pub mod list;
mod output;
mod pages;
mod sources;
pub mod submit;

use axum::{Router, extract::DefaultBodyLimit};
use hpc_portal_shared::job::{Job, JobView};

use crate::{app::App, clock, cluster::Cluster};

pub fn router(app: &App) -> Router<App> {
    pages::router().merge(control::router()).merge(composer::router().layer(script_body_limit(app)))
}

/// Room for the largest script when each of its bytes is escaped as six.
pub fn script_body_limit(app: &App) -> DefaultBodyLimit {
    DefaultBodyLimit::max(app.config.limits.script_bytes.get() as usize * 6 + (64 << 10))
}

fn view(cluster: &Cluster, job: Job) -> JobView {
    JobView::new(&cluster.system, job, clock::now())
}
