//! Headers that every response carries.

use axum::{
    extract::MatchedPath,
    http::{HeaderMap, HeaderValue, header},
    response::Response,
};
use hpc_portal_base::config::Config;

/// The default is not `'none'`, because some browsers judge an icon's `<use>` by it.
const PAGE_POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self'; frame-src 'none'; \
                           object-src 'none'; media-src 'none'; manifest-src 'none'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Adds the protective headers that a handler has not set itself.
pub fn protect(config: &Config, route: Option<MatchedPath>, mut response: Response) -> Response {
    // The log and the metrics read the route from the response.
    if let Some(route) = route {
        response.extensions_mut().insert(route);
    }

    let defaults = [
        (header::CONTENT_SECURITY_POLICY, PAGE_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // Sign-in links hold a secret in their address.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    let headers = response.headers_mut();
    for (name, value) in defaults {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }

    if config.is_https() {
        let one_year = HeaderValue::from_static("max-age=31536000");
        headers.insert(header::STRICT_TRANSPORT_SECURITY, one_year);
    }
    response
}

/// The policy of a page that shows a user's document: it may hold pictures, and frame a PDF.
pub fn document_policy() -> String {
    PAGE_POLICY
        .replace("img-src 'self'; frame-src 'none';", "img-src 'self' data:; frame-src 'self';")
}

/// Whether a response has the content security policy of the portal's own pages.
pub fn has_page_policy(response: &HeaderMap) -> bool {
    response.get(header::CONTENT_SECURITY_POLICY).is_some_and(|policy| policy == PAGE_POLICY)
}
