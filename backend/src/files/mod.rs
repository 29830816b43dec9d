//! A user's files under their home and the storage tiers.

pub mod api;
mod changes;
mod delete;
mod detached;
mod keep;
mod listing;
mod location;
mod lock;
mod pages;
mod preview;
mod provided;
mod store;
mod text;
mod upload;
mod versions;

use axum::Router;

use crate::app::App;

pub fn router(app: &App) -> Router<App> {
    pages::router(app)
}
