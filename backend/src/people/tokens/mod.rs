//! The pages on which people and admins make and revoke API tokens.

pub mod account;
pub mod admin;

use axum::Router;

use crate::app::App;

pub fn router() -> Router<App> {
    account::router().merge(admin::router())
}
