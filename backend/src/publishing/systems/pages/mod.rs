//! The pages that describe systems.

mod compare;
mod list;
mod show;

use axum::{Router, routing::get};
pub use show::view;

use crate::app::App;

pub fn router() -> Router<App> {
    Router::new()
        .route("/systems", get(list::list))
        .route("/compare", get(compare::compare))
        .route("/systems/{system}", get(show::show))
        .route("/live/systems/{system}", get(show::stream_status))
}
