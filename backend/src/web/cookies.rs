//! Cookies that scripts cannot read and other sites cannot post.

use axum::http::{HeaderMap, HeaderName, header};
use cookie::{Cookie, SameSite, time::Duration};
use hpc_portal_base::config::Config;

pub type SetCookie = axum::response::AppendHeaders<[(HeaderName, String); 1]>;

/// Over HTTPS the prefix stops a neighbouring host, such as a user's own web page, from planting one.
fn full_name(config: &Config, name: &str) -> String {
    format!("{}hpc_portal_{name}", if config.is_https() { "__Host-" } else { "" })
}

pub fn get(config: &Config, headers: &HeaderMap, name: &str) -> Option<String> {
    let name = full_name(config, name);
    let lines = headers
        .get_all(header::COOKIE)
        .iter()
        .map(|line| String::from_utf8_lossy(line.as_bytes()).into_owned());
    lines
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}

pub fn set(config: &Config, name: &str, value: &str, seconds: i64) -> SetCookie {
    let cookie = Cookie::build((full_name(config, name), value))
        .path("/")
        .http_only(true)
        .secure(config.is_https())
        .same_site(SameSite::Lax)
        .max_age(Duration::seconds(seconds));
    axum::response::AppendHeaders([(header::SET_COOKIE, cookie.to_string())])
}

pub fn clear(config: &Config, name: &str) -> SetCookie {
    set(config, name, "", 0)
}
