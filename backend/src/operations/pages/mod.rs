//! The HTTP side of operations: the addresses that monitors poll, and the hook round each request.

mod monitors;
mod visit;

use axum::{Router, routing::get};
pub use visit::Visit;

use crate::app::App;

/// The routes that answer without the database.
pub fn router() -> Router<App> {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(monitors::show_readiness))
        .route("/metrics", get(monitors::show_metrics))
}
