//! The pages on which templates are chosen, filled in and written.

mod editor;
mod fill;
mod list;

use axum::{
    Router,
    routing::{get, post},
};
pub use fill::view;

use crate::app::App;

pub fn router() -> Router<App> {
    Router::new()
        .route("/jobs/templates", get(list::show))
        .route("/jobs/templates/new", get(editor::blank).post(editor::save))
        .route("/jobs/templates/{id}", get(fill::show).post(fill::open_in_composer))
        .route("/jobs/templates/{id}/edit", get(editor::edit))
        .route("/jobs/templates/{id}/delete", post(editor::delete))
}
