//! The pages of health: the centre's status and nodes, a system's board, one node, and the form for
//! a paste.

mod inventory;
mod node;
mod overview;
mod paste;
mod status;
mod system;

use axum::{
    Router,
    routing::{get, post},
};
use hpc_portal_api_types::people::Role;

use crate::{
    app::App,
    web::{self, Senders},
};

pub fn router(app: &App) -> Router<App> {
    let paste_form = Router::new()
        .route("/systems/{system}/health/paste", get(paste::show).post(paste::submit))
        .layer(web::import_body_limit(app, Senders::People(Role::Admin)));

    Router::new()
        .route("/status", get(status::show))
        .route("/health", get(overview::show))
        .route("/systems/{system}/health", get(system::show))
        .route("/live/systems/{system}/health", get(system::stream))
        .route("/systems/{system}/health/nodes/{name}", get(node::show).post(node::acknowledge))
        .route("/systems/{system}/health/nodes/{name}/forget", post(node::forget))
        .merge(paste_form)
}
