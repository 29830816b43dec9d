//! A body that is compressed once and sent many times.

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::Response,
};
use hpc_portal_base::secret;
use libdeflater::Compressor;

use super::compression::{accepts, gzip, listed};

pub struct Encoded {
    plain: Bytes,
    gzip: Option<Bytes>,
    brotli: Option<Bytes>,
    /// Weak, because it stands for every encoding.
    etag: Option<HeaderValue>,
}

impl Encoded {
    pub fn new(plain: Bytes, brotli: Option<Bytes>) -> Self {
        Self {
            etag: format!("W/\"{}\"", &secret::hash(&plain)[..20]).try_into().ok(),
            gzip: gzip(&mut Compressor::default(), &plain).map(Bytes::from),
            brotli,
            plain,
        }
    }

    pub fn plain(&self) -> &Bytes {
        &self.plain
    }

    pub fn answer(&self, request: &HeaderMap, mut headers: HeaderMap) -> Response {
        let (encoding, body) = [("br", &self.brotli), ("gzip", &self.gzip)]
            .into_iter()
            .find_map(|(name, body)| {
                Some((Some(name), body.as_ref().filter(|_| accepts(request, name))?))
            })
            .unwrap_or((None, &self.plain));
        headers.append(header::VARY, HeaderValue::from_static("accept-encoding"));
        headers.extend(self.etag.clone().map(|etag| (header::ETAG, etag)));
        let is_known = listed(request, header::IF_NONE_MATCH)
            .any(|it| self.etag.as_ref().is_some_and(|own| own == it));
        let mut response =
            Response::new(if is_known { Body::empty() } else { body.clone().into() });
        match encoding {
            _ if is_known => *response.status_mut() = StatusCode::NOT_MODIFIED,
            Some(name) => {
                drop(headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static(name)))
            }
            None => {}
        }
        *response.headers_mut() = headers;
        response
    }
}
