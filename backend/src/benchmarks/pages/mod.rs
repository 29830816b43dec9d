//! The pages of benchmarks: the centre's, a system's results, one run, and the form for an import.

mod import;
mod overview;
mod run;
mod system;

use axum::{
    Router,
    routing::{get, post},
};
use hpc_portal_api_types::people::Role;
pub use system::{Highlights, highlights};

use crate::{
    app::App,
    web::{self, Senders},
};

pub fn router(app: &App) -> Router<App> {
    let import_form = get(import::show)
        .post(import::submit)
        .layer(web::import_body_limit(app, Senders::People(Role::Admin)));

    Router::new()
        .route("/benchmarks", get(overview::show))
        .route("/systems/{system}/benchmarks", get(system::show))
        .route("/systems/{system}/benchmarks/import", import_form)
        .route("/systems/{system}/benchmarks/runs", post(run::start))
        .route("/systems/{system}/benchmarks/runs/{id}", get(run::show).post(run::change))
}
