//! Job templates: scripts with typed parameters. The portal ships some, admins publish more, and
//! users keep their own.

pub mod api;
mod editor;
mod fill;
mod library;
mod pages;

use axum::Router;
pub use editor::INPUTS;
pub use fill::{JobTemplate, Parameter, ParameterKind};
pub use pages::view;

use crate::{
    app::App,
    config::Limits,
    content::{Item, Visibility},
};

impl Item for JobTemplate {
    fn title(&self) -> &str {
        &self.title
    }

    fn validate(&self, _: &Limits) -> Result<(), String> {
        JobTemplate::validate(self)
    }

    fn visibility(&self) -> Visibility {
        Visibility::SignedIn
    }
}

pub fn router() -> Router<App> {
    pages::router().merge(editor::router())
}
