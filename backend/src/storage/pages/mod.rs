//! The pages about storage, purges and access to a system.

mod access;
mod overview;
mod purge_warnings;

use axum::{Router, routing::get};

use super::reader::Reader;
use crate::{app::App, web::Shell};

pub fn router() -> Router<App> {
    Router::new()
        .route("/storage", get(overview::show))
        .route("/storage/purge", get(purge_warnings::show))
        .route("/systems/{system}/access", get(access::show))
}

impl<'a> From<&'a Shell> for Reader<'a> {
    fn from(shell: &'a Shell) -> Self {
        let person = shell.viewer.as_ref().map(|viewer| &viewer.person);
        Self { app: &shell.app, site: &shell.published, person }
    }
}
