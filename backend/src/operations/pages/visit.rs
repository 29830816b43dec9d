//! Reads from a request and its response what the request log needs, and sends the id back.

use std::{
    net::{IpAddr, SocketAddr},
    time::Instant,
};

use axum::{
    extract::{ConnectInfo, MatchedPath, Request},
    http::{HeaderName, HeaderValue, Method, Uri},
    response::Response,
};
use tracing::Span;

use crate::{
    app::App,
    operations::requests::{self, AnsweredRequest},
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// A request that is being answered.
pub struct Visit {
    id: String,
    client: Option<IpAddr>,
    method: Method,
    uri: Uri,
    began: Instant,
}

impl Visit {
    pub fn begin(app: &App, request: &Request) -> Self {
        let proxies = &app.config.server.trusted_proxies;
        let headers = request.headers();

        let connection = request.extensions().get::<ConnectInfo<SocketAddr>>();
        let peer = connection.map(|address| address.ip().to_canonical());

        let given_id = headers.get(REQUEST_ID).and_then(|id| id.to_str().ok());
        let forwarded_for = headers.get_all("x-forwarded-for").into_iter();
        let forwarded_for = forwarded_for.map(|line| line.to_str().unwrap_or_default());

        Self {
            id: requests::id(proxies, peer, given_id),
            client: peer.map(|peer| requests::client_address(proxies, peer, forwarded_for)),
            method: request.method().clone(),
            uri: request.uri().clone(),
            began: Instant::now(),
        }
    }

    /// The span to answer the request in.
    pub fn span(&self) -> Span {
        requests::span(&self.id)
    }

    pub fn end(self, app: &App, mut response: Response) -> Response {
        let answered = AnsweredRequest {
            id: &self.id,
            client: self.client,
            method: self.method.as_str(),
            path: self.uri.path(),
            route: response.extensions().get::<MatchedPath>().map(MatchedPath::as_str),
            status: response.status().as_u16(),
            duration: self.began.elapsed(),
        };
        answered.record(app);

        let id = HeaderValue::try_from(self.id).expect("letters, digits and hyphens");
        response.headers_mut().insert(REQUEST_ID, id);
        response
    }
}
