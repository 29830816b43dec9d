//! A body that is compressed once and sent many times.

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::Response,
};
use hpc_portal_base::secret;
use libdeflater::Compressor;

use super::compression::{accepts, gzip, list_items};

pub struct Encoded {
    plain: Bytes,
    gzip: Option<Bytes>,
    brotli: Option<Bytes>,
    /// The tag is weak, because it stands for every encoding.
    etag: Option<HeaderValue>,
}

impl Encoded {
    pub fn new(plain: Bytes, brotli: Option<Bytes>) -> Self {
        let hash = secret::hash(&plain);
        let etag = format!("W/\"{}\"", &hash[..20]).try_into().ok();
        let gzip = gzip(&mut Compressor::default(), &plain).map(Bytes::from);

        Self { plain, gzip, brotli, etag }
    }

    pub fn plain(&self) -> &Bytes {
        &self.plain
    }

    /// Answers with `headers` and the best encoding that `request` accepts, or with "not modified".
    pub fn answer(&self, request: &HeaderMap, mut headers: HeaderMap) -> Response {
        headers.append(header::VARY, HeaderValue::from_static("accept-encoding"));
        if let Some(etag) = &self.etag {
            headers.append(header::ETAG, etag.clone());
        }

        let mut response = Response::new(Body::empty());
        if self.is_cached_by(request) {
            *response.status_mut() = StatusCode::NOT_MODIFIED;
        } else if let Some((encoding, packed)) = self.compressed_for(request) {
            headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static(encoding));
            *response.body_mut() = packed.clone().into();
        } else {
            *response.body_mut() = self.plain.clone().into();
        }

        *response.headers_mut() = headers;
        response
    }

    fn is_cached_by(&self, request: &HeaderMap) -> bool {
        let Some(etag) = &self.etag else {
            return false;
        };
        list_items(request, header::IF_NONE_MATCH).any(|cached| etag == cached)
    }

    /// The name and the bytes of the best compression that the request accepts.
    fn compressed_for(&self, request: &HeaderMap) -> Option<(&'static str, &Bytes)> {
        if let Some(brotli) = &self.brotli
            && accepts(request, "br")
        {
            return Some(("br", brotli));
        }

        if let Some(gzip) = &self.gzip
            && accepts(request, "gzip")
        {
            return Some(("gzip", gzip));
        }
        None
    }
}
