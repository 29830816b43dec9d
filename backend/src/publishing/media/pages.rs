//! Serving an upload.

use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};

use crate::{
    app::App,
    content::media,
    failure::Failure,
    web::{AppError, Shell, assets},
};

pub fn router() -> Router<App> {
    Router::new().route("/media/{name}", get(serve))
}

/// Anything but a picture is a download, and even a picture is sandboxed: SVG can hold scripts.
async fn serve(
    State(app): State<App>,
    shell: Shell,
    Path(name): Path<String>,
    request_headers: HeaderMap,
) -> Result<Response, AppError> {
    let upload = match media::find(&app.db, &name).await? {
        Some(upload) if upload.visibility() <= shell.clearance() => upload,
        _ => return Err(Failure::not_found("There is no such file.").into()),
    };

    let content_type = media::picture_type(&upload.name).unwrap_or("application/octet-stream");
    let disposition = if upload.is_picture() { "inline" } else { "attachment" };
    let etag = format!("\"{}\"", upload.hash);
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CONTENT_SECURITY_POLICY, assets::SANDBOX),
        (header::CACHE_CONTROL, "private, no-cache"),
        (header::ETAG, &etag),
    ];

    let cached_etag = request_headers.get(header::IF_NONE_MATCH);
    if cached_etag.is_some_and(|cached| *cached == etag) {
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }

    let bytes = media::bytes(&app.db, &upload.name).await?;
    Ok((headers, bytes).into_response())
}
