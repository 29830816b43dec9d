//! Gzip for answers that are whole in memory. Streams, such as users' files, go as they are.

use std::cell::RefCell;

use axum::{
    body::{Body, HttpBody},
    http::{HeaderMap, HeaderName, HeaderValue, header},
    response::{IntoResponse, Response},
};
use libdeflater::{CompressionLvl, Compressor};

use super::{
    AppError,
    page_gzip::{self, SameForMany},
};
use crate::failure::Failure;

const MIN_COMPRESSED_BYTES: u64 = 256;

thread_local! {
    /// Each thread keeps a compressor, because making one costs about as much as a page does.
    static FAST_COMPRESSOR: RefCell<Compressor> =
        RefCell::new(Compressor::new(CompressionLvl::new(1).unwrap_or_default()));
}

/// The compressed bytes, or `None` if they would be no smaller.
pub fn gzip(compressor: &mut Compressor, plain: &[u8]) -> Option<Vec<u8>> {
    let mut packed = vec![0_u8; plain.len()];
    let length = compressor.gzip_compress(plain, &mut packed).ok()?;
    Some(packed[..length].to_vec())
}

pub async fn compress(mut response: Response, accepts_gzip: bool) -> Response {
    if !is_compressible(&response) {
        return response;
    }

    response.headers_mut().append(header::VARY, HeaderValue::from_static("accept-encoding"));
    if !accepts_gzip {
        return response;
    }

    let (mut parts, body) = response.into_parts();
    let plain = match axum::body::to_bytes(body, usize::MAX).await {
        Ok(plain) => plain,
        Err(cause) => return AppError::from(Failure::internal(&cause)).into_response(),
    };

    let is_same_for_many = parts.extensions.get::<SameForMany>().is_some();
    let packed = FAST_COMPRESSOR.with_borrow_mut(|compressor| {
        page_gzip::gzip(compressor, &plain, is_same_for_many).or_else(|| gzip(compressor, &plain))
    });
    let Some(packed) = packed else {
        return Response::from_parts(parts, plain.into());
    };

    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    Response::from_parts(parts, Body::from(packed))
}

fn is_compressible(response: &Response) -> bool {
    let headers = response.headers();
    let length = response.body().size_hint().exact();

    let is_text = list_items(headers, header::CONTENT_TYPE)
        .any(|kind| kind.starts_with("text/") || kind.contains("json") || kind.contains("xml"));
    let has_chosen_encoding =
        list_items(headers, header::VARY).any(|name| name == header::ACCEPT_ENCODING);

    is_text
        && length.is_some_and(|length| length >= MIN_COMPRESSED_BYTES)
        && !headers.contains_key(header::CONTENT_RANGE)
        && !has_chosen_encoding
}

/// The comma-separated items of all headers with this name.
pub fn list_items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

/// Whether the request's `Accept-Encoding` names this encoding, with a weight other than zero.
pub fn accepts(request: &HeaderMap, encoding: &str) -> bool {
    list_items(request, header::ACCEPT_ENCODING).any(|item| {
        let (name, parameter) = item.split_once(';').unwrap_or((item, ""));
        let weight = parameter.trim().strip_prefix("q=").and_then(|text| text.parse::<f32>().ok());

        name.trim().eq_ignore_ascii_case(encoding) && weight != Some(0.0)
    })
}
