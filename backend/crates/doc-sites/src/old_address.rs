//! The addresses of a page on the site that it came from.

use hpc_portal_markup::pattern;
use percent_encoding::percent_decode_str;

/// One form for all the ways to write a path: `/a/b/`, `a/b.html` and `/a/b/index.html` are `/a/b`.
pub fn normalise(path: &str) -> String {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let path = format!("/{}", decoded.trim_matches('/'));

    // Read the Docs puts a language and a version in front.
    let path = pattern!(r"^/[a-z]{2}(?:-[a-z]+)?/(?:latest|stable)(/|$)").replace(&path, "$1");

    let path = path.strip_suffix(".html").unwrap_or(&path);
    let path = path.strip_suffix("/index").unwrap_or(path);
    if path.is_empty() { "/".to_owned() } else { path.to_owned() }
}

/// The path of an address that has a scheme and a host, without a slash at its end.
pub(crate) fn path_of(url: &str) -> &str {
    let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    after_scheme.find('/').map_or("", |start| after_scheme[start..].trim_end_matches('/'))
}
