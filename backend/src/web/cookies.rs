//! Cookies that scripts cannot read and other sites cannot post.

use axum::{
    http::{HeaderMap, HeaderName, header},
    response::AppendHeaders,
};
use cookie::{Cookie, SameSite, time::Duration};
use hpc_portal_base::config::Config;

pub type SetCookie = AppendHeaders<[(HeaderName, String); 1]>;

fn full_name(config: &Config, name: &str) -> String {
    // The prefix stops a neighbouring host, such as a user's own web page, from planting a cookie.
    let prefix = if config.is_https() { "__Host-" } else { "" };
    format!("{prefix}hpc_portal_{name}")
}

pub fn get(config: &Config, headers: &HeaderMap, name: &str) -> Option<String> {
    let name = full_name(config, name);

    for line in headers.get_all(header::COOKIE) {
        let line = String::from_utf8_lossy(line.as_bytes());
        let mut cookies = Cookie::split_parse(line).flatten();

        if let Some(cookie) = cookies.find(|cookie| cookie.name() == name) {
            return Some(cookie.value().to_owned());
        }
    }
    None
}

pub fn set(config: &Config, name: &str, value: &str, seconds: i64) -> SetCookie {
    let cookie = Cookie::build((full_name(config, name), value))
        .path("/")
        .http_only(true)
        .secure(config.is_https())
        .same_site(SameSite::Lax)
        .max_age(Duration::seconds(seconds));

    AppendHeaders([(header::SET_COOKIE, cookie.to_string())])
}

pub fn clear(config: &Config, name: &str) -> SetCookie {
    set(config, name, "", 0)
}
