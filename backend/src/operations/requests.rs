//! Gives each request an id, a line in the log and a count.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

use axum::{
    extract::{ConnectInfo, MatchedPath, Request},
    http::{HeaderMap, HeaderName, HeaderValue},
    response::Response,
};
use ipnet::IpNet;
use tracing::Span;

use super::metrics::Kind;
use crate::{app::App, operations::Metrics};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

/// A request that is being answered.
pub struct Visit {
    id: HeaderValue,
    client: Option<IpAddr>,
    method: &'static str,
    uri: axum::http::Uri,
    began: Instant,
}

impl Visit {
    pub fn begin(app: &App, request: &Request) -> Self {
        let proxies = &app.config.server.trusted_proxies;
        let headers = request.headers();
        let peer =
            request.extensions().get::<ConnectInfo<SocketAddr>>().map(|it| it.ip().to_canonical());
        let is_plain = |id: &&HeaderValue| {
            (1..=64).contains(&id.len())
                && id.as_bytes().iter().all(|it| it.is_ascii_alphanumeric() || *it == b'-')
        };
        let given = headers
            .get(REQUEST_ID)
            .filter(is_plain)
            .filter(|_| peer.is_some_and(|peer| is_among(proxies, peer)));
        Self {
            id: given.cloned().unwrap_or_else(new_id),
            client: peer.map(|peer| client(proxies, peer, headers)),
            method: METHODS.into_iter().find(|it| request.method() == it).unwrap_or("other"),
            uri: request.uri().clone(),
            began: Instant::now(),
        }
    }

    /// Puts the id on whatever is logged meanwhile, at any level.
    pub fn span(&self) -> Span {
        tracing::error_span!("request", request_id = self.id.to_str().unwrap_or_default())
    }

    pub fn end(self, app: &App, mut response: Response) -> Response {
        let route = response.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
        let took = self.began.elapsed();
        let kind = Kind {
            method: self.method,
            route: route.to_owned(),
            status: response.status().as_u16(),
        };
        app.features.get::<Metrics>().count(&kind, took);
        // The addresses of sign-in links hold secrets, mistyped ones too. So can any query.
        let path = Some(self.uri.path()).filter(|path| !path.contains("/auth/")).unwrap_or(route);
        let request_id = self.id.to_str().unwrap_or_default();
        let client = self.client.map(tracing::field::display);
        tracing::info!(
            request_id,
            client,
            method = kind.method,
            path,
            status = kind.status,
            microseconds = took.as_micros() as u64,
            "answered"
        );
        response.headers_mut().insert(REQUEST_ID, self.id);
        response
    }
}

fn new_id() -> HeaderValue {
    static NEXT: LazyLock<AtomicU64> =
        LazyLock::new(|| getrandom::u64().unwrap_or_default().into());
    HeaderValue::try_from(format!("{:016x}", NEXT.fetch_add(1, Ordering::Relaxed)))
        .expect("hexadecimal digits")
}

fn is_among(proxies: &[IpNet], address: IpAddr) -> bool {
    proxies.iter().any(|network| network.contains(&address))
}

/// The last address that a trusted proxy vouches for. A client can write those before it.
fn client(proxies: &[IpNet], peer: IpAddr, headers: &HeaderMap) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").into_iter().rev();
    let mut earlier = lines
        .flat_map(|line| line.to_str().unwrap_or_default().rsplit(','))
        .map_while(|it| it.trim().parse().ok());
    std::iter::successors(Some(peer), |last| {
        is_among(proxies, *last).then(|| earlier.next()).flatten()
    })
    .last()
    .unwrap_or(peer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_name_the_client() {
        let proxies = ["10.0.0.0/8".parse().unwrap()];
        for (peer, forwarded, expected) in [
            ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
            ("10.0.0.1", "198.51.100.7", "198.51.100.7"),
            ("10.0.0.1", "203.0.113.9, 198.51.100.7, 10.0.0.2", "198.51.100.7"),
            ("10.0.0.1", "203.0.113.9, nonsense", "10.0.0.1"),
        ] {
            let headers = HeaderMap::from_iter([(
                "x-forwarded-for".parse().unwrap(),
                forwarded.parse().unwrap(),
            )]);
            assert_eq!(client(&proxies, peer.parse().unwrap(), &headers).to_string(), expected);
        }
    }
}
