//! Gzip for answers that are whole in memory. Streams, such as users' files, go as they are.

use std::cell::RefCell;

use axum::{
    body::{Body, HttpBody},
    http::{HeaderMap, HeaderName, HeaderValue, header},
    response::{IntoResponse, Response},
};
use libdeflater::{CompressionLvl, Compressor};

use crate::{failure::Failure, web::AppError};

const FEWEST_BYTES: u64 = 256;

thread_local! {
    /// Making one costs about as much as a page does.
    static QUICK: RefCell<Compressor> =
        RefCell::new(Compressor::new(CompressionLvl::new(1).unwrap_or_default()));
}

/// `None` if it would be no smaller.
pub fn gzip(compressor: &mut Compressor, plain: &[u8]) -> Option<Vec<u8>> {
    let mut packed = vec![0_u8; plain.len()];
    let length = compressor.gzip_compress(plain, &mut packed).ok()?;
    Some(packed[..length].to_vec())
}

pub async fn compress(mut response: Response, is_wanted: bool) -> Response {
    if !is_worth_it(&response) {
        return response;
    }
    response.headers_mut().append(header::VARY, HeaderValue::from_static("accept-encoding"));
    if !is_wanted {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let plain = match axum::body::to_bytes(body, usize::MAX).await {
        Ok(plain) => plain,
        Err(cause) => return AppError::from(Failure::internal(&cause)).into_response(),
    };
    let Some(packed) = QUICK.with_borrow_mut(|compressor| gzip(compressor, &plain)) else {
        return Response::from_parts(parts, plain.into());
    };
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    Response::from_parts(parts, Body::from(packed))
}

fn is_worth_it(response: &Response) -> bool {
    let headers = response.headers();
    let is_text = listed(headers, header::CONTENT_TYPE)
        .any(|kind| kind.starts_with("text/") || kind.contains("json") || kind.contains("xml"));
    is_text
        && response.body().size_hint().exact() >= Some(FEWEST_BYTES)
        && !headers.contains_key(header::CONTENT_RANGE)
        // Such an answer has chosen its own encoding.
        && !listed(headers, header::VARY).any(|name| name == header::ACCEPT_ENCODING)
}

pub fn listed(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

pub fn accepts(request: &HeaderMap, encoding: &str) -> bool {
    listed(request, header::ACCEPT_ENCODING).any(|entry| {
        let (name, weight) = entry.split_once(';').unwrap_or((entry, ""));
        let weight = weight.trim().strip_prefix("q=").and_then(|it| it.parse::<f32>().ok());
        name.trim().eq_ignore_ascii_case(encoding) && weight != Some(0.0)
    })
}
