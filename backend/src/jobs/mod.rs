//! Submitting, finding, following and cancelling jobs.

pub mod api;
mod find;
mod form;
pub mod list;
mod output;
mod pages;
mod submissions;
mod submit;

use axum::{Router, extract::DefaultBodyLimit};
use hpc_portal_shared::job::{Job, JobView};

use crate::{app::App, clock, cluster::Cluster};

pub fn router(app: &App) -> Router<App> {
    pages::router().merge(form::router().layer(script_body_limit(app)))
}

/// Room for the largest script when each of its bytes is escaped as six.
fn script_body_limit(app: &App) -> DefaultBodyLimit {
    DefaultBodyLimit::max(app.config.limits.script_bytes.get() as usize * 6 + (64 << 10))
}

fn view(cluster: &Cluster, mut job: Job) -> JobView {
    job.comment = job.comment.as_deref().and_then(submissions::without_mark);
    JobView::new(&cluster.system, job, clock::now())
}
