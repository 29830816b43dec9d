//! Paths on a cluster, and the addresses of their pages.

use std::path::Path;

use hpc_portal_cluster::sftp::names;

use crate::failure::Failure;

pub fn url(system: &str, path: &str) -> String {
    format!("/files?{}", query(system, path))
}

pub fn query(system: &str, path: &str) -> String {
    serde_urlencoded::to_string([("system", system), ("path", path)]).unwrap_or_default()
}

/// Absolute, and without `.` or `..`.
pub fn tidy(base: &str, path: &str) -> Result<String, Failure> {
    // By way of its bytes, so that a slash or a dot has only one spelling.
    let path = names::text(&names::bytes(path));
    let whole = if path.starts_with('/') {
        path
    } else {
        format!("{base}/{}", path.strip_prefix("~/").unwrap_or(&path))
    };
    let mut parts: Vec<&str> = Vec::new();
    for part in whole.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    if whole.contains('\0')
        || whole.len() > 8000
        || parts.iter().any(|part| names::bytes(part).len() > 255)
    {
        return Err(Failure::invalid("A name can have at most 255 bytes, and no NUL."));
    }
    Ok(format!("/{}", parts.join("/")))
}

pub fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}
