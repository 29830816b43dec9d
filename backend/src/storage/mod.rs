//! Storage tiers, quotas, purge warnings, and a person's way into a system.

mod api;
mod pages;
pub mod paths;
pub mod purge;
pub mod quotas;
mod reader;
mod store;
pub mod tiers;
pub mod warnings;
mod ways_in;

use axum::Router;
pub use purge::reminder;
pub use reader::Reader;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub fn router() -> Router<App> {
    pages::router()
}

pub fn api(app: &App) -> OpenApiRouter<App> {
    api::router(app)
}
