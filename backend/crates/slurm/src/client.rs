//! The connection, and finding the API version.

use std::{
    sync::atomic::{AtomicU8, Ordering},
    time::Duration,
};

use reqwest::{Certificate, Method, RequestBuilder, StatusCode, Url, redirect::Policy};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Credentials, Error, Version, wire::Reply};

pub struct Settings {
    /// `http://…`, `https://…` or `unix:/path/to/socket`.
    pub url: Url,
    /// PEM certificates to trust in place of the system's.
    pub authorities: Option<Vec<u8>>,
    /// For one whole call. Slurm itself takes ten seconds to give up on its controller.
    pub timeout: Duration,
    /// Slurm's `ClusterName`. Only v0.0.38 does not say it.
    pub cluster_name: Option<String>,
}

pub struct Client {
    http: reqwest::Client,
    base: String,
    cluster_name: Option<String>,
    /// Zero until it is found.
    version: AtomicU8,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let mut builder = reqwest::Client::builder()
            .timeout(settings.timeout)
            // Shorter, so that a host that never connects counts as "nothing was sent".
            .connect_timeout(settings.timeout / 2)
            // Tokens go to slurmrestd and nowhere else.
            .redirect(Policy::none())
            .no_proxy()
            // A write on a kept connection that slurmrestd has closed would have an unknown outcome.
            .pool_max_idle_per_host(0);
        let base = match settings.url.scheme() {
            "http" | "https" => settings.url.as_str().trim_end_matches('/'),
            "unix" => {
                builder = builder.unix_socket(settings.url.path());
                "http://localhost"
            }
            _ => return Err("the URL must start with http://, https:// or unix:".to_owned()),
        };
        if let Some(pem) = &settings.authorities {
            let certificates =
                Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty());
            builder =
                builder.tls_certs_only(certificates.ok_or("the CA file holds no PEM certificate")?);
        } else if settings.url.scheme() != "https" {
            // Plain connections must also work on a host that has no certificates.
            builder = builder.tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| format!("{error:?}"))?;
        Ok(Self {
            http,
            base: base.to_owned(),
            cluster_name: settings.cluster_name.clone(),
            version: AtomicU8::new(0),
        })
    }

    /// Calls as one user, in the newest version that both sides speak.
    pub async fn session(&self, credentials: Credentials) -> Result<Session<'_>, Error> {
        let version = Version(self.version.load(Ordering::Relaxed));
        let mut session = Session { client: self, credentials, version };
        if version.0 != 0 {
            return Ok(session);
        }
        for version in Version::SUPPORTED {
            session.version = version;
            match session.send::<IgnoredAny>(session.controller(Method::GET, "ping")).await {
                Err(Error::UnknownCall) => {}
                Err(error) => return Err(error),
                // Even a ping that reports a failure proves that the version is served.
                Ok(_) => {
                    self.version.store(version.0, Ordering::Relaxed);
                    return Ok(session);
                }
            }
        }
        Err(Error::NoCommonVersion)
    }
}

pub struct Session<'a> {
    client: &'a Client,
    credentials: Credentials,
    pub(crate) version: Version,
}

impl Session<'_> {
    pub fn version(&self) -> Version {
        self.version
    }

    pub(crate) fn user(&self) -> &str {
        &self.credentials.user
    }

    pub(crate) fn cluster_name(&self) -> Option<&str> {
        self.client.cluster_name.as_deref()
    }

    pub(crate) fn controller(&self, method: Method, path: &str) -> RequestBuilder {
        self.request(method, "slurm", path)
    }

    pub(crate) fn accounting(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, "slurmdb", path)
    }

    fn request(&self, method: Method, service: &str, path: &str) -> RequestBuilder {
        self.client
            .http
            .request(method, format!("{}/{service}/{}/{path}", self.client.base, self.version))
            .header("X-SLURM-USER-NAME", &self.credentials.user)
            .header("X-SLURM-USER-TOKEN", &self.credentials.token)
    }

    /// A reply that reports no error. `J` is the shape of its jobs.
    pub(crate) async fn call<J: DeserializeOwned + Send + 'static>(
        &self,
        request: RequestBuilder,
    ) -> Result<Reply<J>, Error> {
        let reply = self.send(request).await?;
        reply.error(self.version).map_or(Ok(reply), Err)
    }

    /// A reply in Slurm's JSON, whatever it reports.
    pub(crate) async fn send<J: DeserializeOwned + Send + 'static>(
        &self,
        request: RequestBuilder,
    ) -> Result<Reply<J>, Error> {
        let response = request.send().await?;
        let (status, from_controller) =
            (response.status(), !response.url().path().contains("/slurmdb/"));
        let is_shares = response.url().path().ends_with("/shares");
        let body = response.bytes().await?;
        // A long queue is tens of megabytes. Job names need not be UTF-8.
        let parse = move || {
            let mut text = String::from_utf8_lossy(&body);
            if is_shares {
                // v0.0.40 and v0.0.41 write numbers that JSON does not have.
                text = [": Infinity", ":Infinity", ": NaN", ":NaN"]
                    .iter()
                    .fold(text.into_owned(), |text, odd| text.replace(odd, ":null"))
                    .into();
            }
            Reply::parse(&text, status.is_success()).map_err(|why| refusal(status, &text, &why))
        };
        let reply = tokio::task::spawn_blocking(parse)
            .await
            .map_err(|e| Error::Unreadable { detail: e.to_string() })?;
        if from_controller && matches!(reply, Err(Error::UnknownCall)) {
            // Slurm may have been upgraded: the next session looks again.
            self.client.version.store(0, Ordering::Relaxed);
        }
        reply
    }
}

/// An answer that is not Slurm's JSON: slurmrestd's own plain text, or a proxy's page.
fn refusal(status: StatusCode, text: &str, why: &str) -> Error {
    let start: String = text.trim().chars().take(200).collect();
    match status.as_u16() {
        400 => Error::BadRequest(start),
        401 | 511 => Error::TokenRejected,
        404 | 405 => Error::UnknownCall,
        _ => Error::Unreadable { detail: format!("HTTP {status}, {why}: {start}") },
    }
}
