//! Gives each request an id, a line in the log and a count.

use std::{
    net::IpAddr,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use ipnet::IpNet;
use tracing::Span;

use super::metrics::{Metrics, RequestLabels};
use crate::app::App;

const MAX_ID_BYTES: usize = 64;
const LABELLED_METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

/// What the log and the metrics learn of a request that has been answered.
pub struct AnsweredRequest<'a> {
    pub id: &'a str,
    pub client: Option<IpAddr>,
    pub method: &'a str,
    /// The path without its query, which can hold secrets.
    pub path: &'a str,
    /// The pattern of the route that answered, if one did.
    pub route: Option<&'a str>,
    pub status: u16,
    pub duration: Duration,
}

impl AnsweredRequest<'_> {
    pub fn record(&self, app: &App) {
        let method = LABELLED_METHODS.into_iter().find(|method| *method == self.method);
        let method = method.unwrap_or("other");
        let route = self.route.unwrap_or("other");

        let labels = RequestLabels { method, route: route.to_owned(), status: self.status };
        app.features.get::<Metrics>().count_request(&labels, self.duration);

        // The addresses of sign-in links hold secrets, mistyped ones too.
        let path = if self.path.contains("/auth/") { route } else { self.path };
        tracing::info!(
            request_id = self.id,
            client = self.client.map(tracing::field::display),
            method,
            path,
            status = self.status,
            microseconds = self.duration.as_micros() as u64,
            "answered"
        );
    }
}

/// A span that puts a request's id on whatever is logged within it, at any level.
pub fn span(request_id: &str) -> Span {
    tracing::error_span!("request", request_id)
}

/// A request's id: the one that a trusted proxy has given it if that is plain, or else a new one.
pub fn id(proxies: &[IpNet], peer: Option<IpAddr>, given: Option<&str>) -> String {
    let is_from_proxy = peer.is_some_and(|peer| is_among(proxies, peer));

    match given {
        Some(id) if is_from_proxy && is_plain_id(id) => id.to_owned(),
        _ => new_id(),
    }
}

fn is_plain_id(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn new_id() -> String {
    static NEXT: LazyLock<AtomicU64> =
        LazyLock::new(|| getrandom::u64().unwrap_or_default().into());

    format!("{:016x}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// The last address in the lines of `X-Forwarded-For` that a trusted proxy vouches for. A client
/// can write those before it.
pub fn client_address<'a>(
    proxies: &[IpNet],
    peer: IpAddr,
    forwarded_for: impl DoubleEndedIterator<Item = &'a str>,
) -> IpAddr {
    let mut client = peer;

    for entry in forwarded_for.rev().flat_map(|line| line.rsplit(',')) {
        if !is_among(proxies, client) {
            break;
        }

        let Ok(earlier) = entry.trim().parse() else { break };
        client = earlier;
    }

    client
}

fn is_among(proxies: &[IpNet], address: IpAddr) -> bool {
    proxies.iter().any(|network| network.contains(&address))
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    #[test]
    fn only_trusted_proxies_name_the_client() {
        let proxies = ["10.0.0.0/8".parse().unwrap()];

        for (peer, forwarded_for, expected) in [
            ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
            ("10.0.0.1", "198.51.100.7", "198.51.100.7"),
            ("10.0.0.1", "203.0.113.9, 198.51.100.7, 10.0.0.2", "198.51.100.7"),
            ("10.0.0.1", "203.0.113.9, nonsense", "10.0.0.1"),
        ] {
            let client = client_address(&proxies, peer.parse().unwrap(), iter::once(forwarded_for));
            assert_eq!(client.to_string(), expected);
        }
    }
}
