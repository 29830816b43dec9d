//! The media types of the files that the portal serves as they are.

use std::path::Path;

pub fn media_type(file: &Path) -> Option<&'static str> {
    let extension = file.extension()?.to_ascii_lowercase();

    Some(match extension.to_str()? {
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "wasm" => "application/wasm",
        "txt" => "text/plain; charset=utf-8",
        "woff2" => "font/woff2",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        _ => return None,
    })
}
