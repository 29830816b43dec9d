//! Serving uploaded pictures and attachments.

use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};

use crate::{
    app::App,
    content::media::{bytes, find, picture_type},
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
    headers: HeaderMap,
) -> Result<Response, AppError> {
    let upload = find(&app.db, &name).await?.filter(|it| it.visibility() <= shell.clearance());
    let upload = upload.ok_or_else(|| Failure::not_found("There is no such file."))?;
    let tag = format!("\"{}\"", upload.hash);
    let own = [
        (header::CONTENT_TYPE, picture_type(&upload.name).unwrap_or("application/octet-stream")),
        (header::CONTENT_DISPOSITION, if upload.is_picture() { "inline" } else { "attachment" }),
        (header::CONTENT_SECURITY_POLICY, assets::SANDBOX),
        (header::CACHE_CONTROL, "private, no-cache"),
        (header::ETAG, &tag),
    ];
    Ok(match headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        true => (StatusCode::NOT_MODIFIED, own).into_response(),
        false => (own, bytes(&app.db, &upload.name).await?).into_response(),
    })
}
