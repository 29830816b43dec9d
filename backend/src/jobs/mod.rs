//! Submitting, finding, following and cancelling jobs.

mod api;
mod array;
mod body_limit;
mod completions;
pub mod composer;
pub mod control;
pub mod diagnose;
mod drafts;
mod find;
mod help;
mod history;
pub mod launch;
pub mod list;
mod listing;
mod log_part;
pub mod maintenance;
mod measurements;
pub mod notices;
mod output;
mod pages;
mod params;
mod queue;
mod rerun;
mod review;
mod store;
pub mod submit;
pub mod templates;
mod updates;

use axum::Router;
pub use body_limit::script_body_limit;
pub use drafts::from_file as draft_from_file;
pub use find::FoundJob;
pub use output::{byte_range, tail};
pub use review::{check, check_size, examine, soonest};
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub fn router(app: &App) -> Router<App> {
    let templates = templates::router().layer(script_body_limit(app));

    pages::router(app).merge(notices::router()).merge(templates)
}

pub fn api(app: &App) -> OpenApiRouter<App> {
    let templates = templates::api().layer(script_body_limit(app));

    api::router(app).merge(notices::api()).merge(templates)
}
