//! Submitting, finding, following and cancelling jobs.

pub mod api;
mod array;
pub mod composer;
mod control;
pub mod diagnose;
mod find;
pub mod help;
pub mod list;
mod log_part;
pub mod notices;
mod output;
pub mod output_routes;
mod pages;
pub mod queue;
mod sources;
pub mod submit;
pub mod templates;

use axum::Router;
pub use diagnose::Analyst;
pub use find::Found;
use hpc_portal_api_types::people::Role;
use hpc_portal_base::clock;
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::job::{Job, JobView};
pub use output::byte_range;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub fn router(app: &App) -> Router<App> {
    let with_scripts = composer::router().merge(help::router()).merge(templates::router());

    pages::router()
        .merge(queue::router())
        .merge(output_routes::router())
        .merge(control::router())
        .merge(notices::router())
        .merge(with_scripts.layer(script_body_limit(app)))
}

pub fn api(app: &App) -> OpenApiRouter<App> {
    let with_scripts = templates::api::router().merge(help::api());

    api::router(app).merge(notices::api::router()).merge(with_scripts.layer(script_body_limit(app)))
}

/// Room for the largest script when each of its bytes is escaped as six.
pub fn script_body_limit(app: &App) -> crate::web::BodyLimit {
    crate::web::text_body_limit(app, Role::User, app.config.limits.script_bytes)
}

fn view(cluster: &Cluster, job: Job) -> JobView {
    JobView::new(&cluster.system, job, clock::now())
}
