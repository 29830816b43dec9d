//! Who people are, and how they prove it.

pub mod api;
pub mod links;
pub mod logins;
mod lookups;
pub mod oidc;
pub mod people;
mod sign_in;
pub mod tokens;
mod viewer;

use axum::Router;
pub use lookups::Lookups;
pub use people::{Person, Role};
pub use sign_in::Next;
pub use viewer::{Viewer, identify};

use crate::app::App;

pub fn router() -> Router<App> {
    sign_in::router().merge(links::router()).merge(oidc::router()).merge(tokens::router())
}
