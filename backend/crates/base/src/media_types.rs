//! The media types of the files that the portal serves as they are.

use std::path;

pub fn media_type(file: &path::Path) -> Option<&'static str> {
    Some(match file.extension()?.to_ascii_lowercase().to_str()? {
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        _ => return None,
    })
}
