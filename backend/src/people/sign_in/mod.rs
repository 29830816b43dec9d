//! Who people are, and how they prove it.

pub mod demo;
pub mod links;
pub mod logins;
pub mod oidc;
pub mod pages;

use axum::Router;
pub use pages::Next;

use crate::app::App;

pub fn router() -> Router<App> {
    pages::router().merge(links::router()).merge(oidc::router()).merge(demo::router())
}
