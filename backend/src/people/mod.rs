//! People: signing in, one's account, and the admins' lists of people, tokens and actions.

mod api;
mod audit_log;
mod cluster_accounts;
mod directory;
mod pages;
mod revocation;
pub mod sign_in;
mod store;
pub mod undelivered_mail;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub fn router() -> Router<App> {
    sign_in::router().merge(pages::router())
}

pub fn api() -> OpenApiRouter<App> {
    api::router()
}
