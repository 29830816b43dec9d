//! Storage tiers, quotas and purge warnings.

pub mod api;
mod pages;
pub mod paths;
pub mod purge;
mod purge_check;
pub mod purge_feed;
mod purge_scan;
pub mod quotas;
pub mod reminder;
pub mod tiers;
pub mod warnings;
pub mod ways_in;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub fn router() -> Router<App> {
    pages::router().merge(ways_in::router())
}

pub fn api(app: &App) -> OpenApiRouter<App> {
    api::router(app).merge(ways_in::api())
}
