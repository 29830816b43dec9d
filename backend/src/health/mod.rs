//! Node health: reports come in, a monitor judges them, and pages show what it found.

mod acknowledgements;
pub mod api;
mod board;
pub mod findings;
mod history;
mod intake;
mod judging;
mod monitor;
mod names;
mod pages;
mod paste;
mod reports;
pub mod status;

use axum::Router;
use hpc_portal_api_types::people::Role;
pub use intake::Intake;
pub use monitor::{Monitor, run};

use crate::{app::App, web, web::Senders};

pub fn router(app: &App) -> Router<App> {
    pages::router()
        .merge(paste::router().layer(web::import_body_limit(app, Senders::People(Role::Admin))))
        .merge(status::router())
}
