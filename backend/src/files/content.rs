//! A file's bytes as a response.

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::media_types;
use hpc_portal_cluster::sftp::names;

use super::{Place, versions};
use crate::{
    failure::Failure,
    jobs::byte_range,
    web::{AppError, assets},
};

pub fn image_type(name: &str) -> Option<&'static str> {
    media_types::media_type(name.as_ref()).filter(|kind| kind.starts_with("image/"))
}

/// Everything is a download in a sandbox, so that nothing of a user's runs on the portal's origin.
/// An `<img>` shows a picture all the same.
pub async fn send(
    place: &Place,
    method: &Method,
    request: &HeaderMap,
) -> Result<Response, Failure> {
    let files = place.files();
    let path = place.resolved().await?;
    let it = files.regular(&path).await?;
    let version = format!("\"{}\"", versions::of_file(&it));
    let is_same = request.get(header::IF_RANGE).is_none_or(|known| *known == version);
    let asked = request
        .get(header::RANGE)
        .filter(|_| is_same)
        .map(|range| byte_range(range.to_str().unwrap_or_default(), it.size));
    let Some(range) = asked.clone().unwrap_or(Some(0..it.size)) else {
        let message = format!(
            "Ask for one range, such as bytes=0-1023, within the file's {} bytes.",
            it.size
        );
        return Ok((
            [(header::CONTENT_RANGE, format!("bytes */{}", it.size))],
            AppError::from(Failure::new(ErrorCode::BadRange, message)),
        )
            .into_response());
    };
    let name: String =
        url::form_urlencoded::byte_serialize(names::shown(place.name()).as_bytes()).collect();
    let headers = [
        (
            header::CONTENT_TYPE,
            image_type(place.name()).unwrap_or("application/octet-stream").to_owned(),
        ),
        (
            header::CONTENT_DISPOSITION,
            format!(
                "attachment; filename*=UTF-8''{}",
                name.replace('+', "%20").replace('*', "%2A")
            ),
        ),
        (header::CONTENT_SECURITY_POLICY, assets::SANDBOX.to_owned()),
        (header::CONTENT_LENGTH, (range.end - range.start).to_string()),
        (header::ACCEPT_RANGES, "bytes".to_owned()),
        (header::ETAG, version),
    ];
    let sent = if method == Method::HEAD { 0..0 } else { range.clone() };
    let mut response =
        (headers, Body::from_stream(files.download(&path, sent).await?.into_stream()))
            .into_response();
    if asked.is_some()
        && let Ok(value) =
            HeaderValue::try_from(format!("bytes {}-{}/{}", range.start, range.end - 1, it.size))
    {
        *response.status_mut() = StatusCode::PARTIAL_CONTENT;
        response.headers_mut().insert(header::CONTENT_RANGE, value);
    }
    Ok(response)
}
