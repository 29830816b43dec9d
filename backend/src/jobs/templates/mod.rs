//! Job templates: scripts with typed parameters. The portal ships some, admins publish more, and
//! users keep their own.

pub mod api;
mod editor;
mod library;
mod pages;

use axum::Router;
pub use pages::view;

use crate::app::App;

pub fn router() -> Router<App> {
    pages::router().merge(editor::router())
}
