//! Refuses requests that other sites forge, by where the browser says they come from.
//!
//! Unlike the CSRF token, this also covers the forms that come before sign-in.

use axum::http::{HeaderMap, header, request::Parts};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::config::Config;

use crate::failure::Failure;

pub(super) fn check(config: &Config, request: &Parts) -> Result<(), Failure> {
    if request.method.is_safe() || is_same_origin(config, &request.headers) {
        return Ok(());
    }

    let message = "This form was sent from another site, so nothing was done.";
    Err(Failure::new(ErrorCode::CrossSite, message))
}

fn is_same_origin(config: &Config, headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());

    if let Some(site) = text("sec-fetch-site") {
        return matches!(site, "same-origin" | "none");
    }
    let Some(origin) = text("origin") else {
        return true;
    };
    if origin == config.url("") {
        return true;
    }

    let own_host = text(header::HOST.as_str());
    origin.split_once("://").is_some_and(|(_, host)| Some(host) == own_host)
}
