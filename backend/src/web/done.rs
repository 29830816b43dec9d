//! A form that was saved says so, on the page that it leads to.

use axum::{
    http::{Method, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use hpc_portal_base::config::Config;

use super::cookies;

const COOKIE: &str = "done";
/// The cookie lasts long enough for a slow page, but not until a later visit.
const COOKIE_SECONDS: i64 = 30;
/// Browsers drop a cookie of over 4 kB.
const MAX_MESSAGE_CHARACTERS: usize = 250;

/// A redirect whose target shows a message.
#[derive(Clone)]
pub struct Done {
    url: String,
    message: String,
}

/// Leads to `url`, which shows `message` once.
pub fn done(url: impl Into<String>, message: impl Into<String>) -> Done {
    Done { url: url.into(), message: message.into() }
}

impl IntoResponse for Done {
    /// The response has no cookie until `update_cookie` gives it one.
    fn into_response(self) -> Response {
        let mut response = Redirect::to(&self.url).into_response();
        response.extensions_mut().insert(self);
        response
    }
}

/// Sets the cookie for a form that is done, and clears it once its message has been shown.
pub(super) fn update_cookie(config: &Config, mut response: Response, was_shown: bool) -> Response {
    if let Some(Done { url, message }) = response.extensions_mut().remove() {
        let path = url.split(['?', '#']).next().unwrap_or_default();
        let message: String = message.chars().take(MAX_MESSAGE_CHARACTERS).collect();
        let value = serde_urlencoded::to_string([(path, message)]).unwrap_or_default();

        return (cookies::set(config, COOKIE, &value, COOKIE_SECONDS), response).into_response();
    }

    if was_shown {
        return (cookies::clear(config, COOKIE), response).into_response();
    }
    response
}

/// The message that a form left for this page to show.
pub(super) fn message_for(config: &Config, request: &Parts) -> Option<String> {
    let value = cookies::get(config, &request.headers, COOKIE)?;
    let (path, message) = url::form_urlencoded::parse(value.as_bytes()).next()?;

    let is_for_this_page = request.method == Method::GET && path == request.uri.path();
    is_for_this_page.then(|| message.into_owned())
}
