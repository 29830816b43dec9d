//! Paths on a cluster, and the addresses of their pages.

use std::path::Path;

use hpc_portal_cluster::sftp::names;
use hpc_portal_shared::names::SystemName;

use crate::failure::Failure;

const MAX_PATH_BYTES: usize = 8000;
const MAX_NAME_BYTES: usize = 255;

/// The address of the page that shows a file or a folder.
pub fn url(system: &SystemName, path: &str) -> String {
    format!("/files?{}", query(system, path))
}

/// The query string that names a file or a folder to the file pages.
pub fn query(system: &SystemName, path: &str) -> String {
    serde_urlencoded::to_string([("system", system.as_str()), ("path", path)]).unwrap_or_default()
}

/// Makes a path absolute, from `base` if need be, and takes out each `.` and `..`.
pub fn normalize(base: &str, path: &str) -> Result<String, Failure> {
    // By way of its bytes, so that a slash or a dot has only one spelling.
    let path = names::text(&names::bytes(path));
    let absolute = if path.starts_with('/') {
        path
    } else {
        let relative = path.strip_prefix("~/").unwrap_or(&path);
        format!("{base}/{relative}")
    };

    let mut parts: Vec<&str> = Vec::new();
    for part in absolute.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            name => parts.push(name),
        }
    }

    let has_long_name = parts.iter().any(|part| names::bytes(part).len() > MAX_NAME_BYTES);
    if absolute.contains('\0') || absolute.len() > MAX_PATH_BYTES || has_long_name {
        return Err(Failure::invalid("A name can have at most 255 bytes, and no NUL."));
    }

    Ok(format!("/{}", parts.join("/")))
}

/// Whether `path` is the folder itself or lies below it.
pub fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The folder that holds a path. It is empty for an entry of `/`.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        for (path, normalized) in [
            ("a/./b/", "/h/a/b"),
            ("~/../../..", "/"),
            ("/x//y/../z", "/x/z"),
            ("\u{f72e}\u{f72e}\u{f72f}etc", "/etc"),
        ] {
            assert_eq!(normalize("/h", path).unwrap(), normalized);
        }

        assert!(normalize("/h", "a\u{f700}").is_err());
    }
}
