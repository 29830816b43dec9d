//! The pages about people: signing in, one's account, and the admins' lists of people, tokens and actions.

pub mod api;
pub mod audit_log;
pub mod directory;
pub mod feed_tokens;
pub mod sign_in;
pub mod tokens;
pub mod undelivered_mail;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub fn router() -> Router<App> {
    sign_in::router()
        .merge(tokens::router())
        .merge(feed_tokens::router())
        .merge(directory::pages::router())
        .merge(audit_log::router())
        .merge(undelivered_mail::router())
}

pub fn api() -> OpenApiRouter<App> {
    api::router().merge(directory::api::router()).merge(audit_log::api())
}
