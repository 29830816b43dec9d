//! Reports a node's inventory and its jobs' samples to the portal.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_formats::hardware::Inventory;
use hpc_portal_shared::samples::SampleReport;
use reqwest::{Certificate, Client, RequestBuilder, StatusCode, Url, redirect::Policy};
use serde_json::Value;

/// A portal, and the system in it that reports are sent for.
pub struct Destination {
    client: Client,
    url: Url,
    system: String,
    token: String,
}

impl Destination {
    /// `authorities` holds PEM certificates to trust in place of the operating system's.
    pub fn new(
        url: Url,
        system: String,
        token: String,
        authorities: Option<Vec<u8>>,
        timeout: Duration,
    ) -> Result<Self> {
        // Reports are a minute apart, which is just when the portal closes an idle connection.
        let mut builder = Client::builder()
            .pool_max_idle_per_host(0)
            .timeout(timeout)
            .redirect(Policy::none())
            .no_proxy();

        if let Some(pem) = authorities {
            let certificates = Certificate::from_pem_bundle(&pem).unwrap_or_default();
            ensure!(!certificates.is_empty(), "--ca-file holds no PEM certificate");
            builder = builder.tls_certs_only(certificates);
        } else if url.scheme() == "http" {
            // A node's image may have no certificates at all, and plain HTTP needs none.
            builder = builder.tls_certs_only([]);
        }

        Ok(Self { client: builder.build()?, url, system, token })
    }

    pub async fn send(&self, node: &str, inventory: &Inventory) -> Result<()> {
        let url = self.url_of(&["health", "nodes", node])?;
        self.call(self.client.put(url).json(inventory)).await
    }

    pub async fn send_samples(&self, report: &SampleReport) -> Result<()> {
        let url = self.url_of(&["job-samples"])?;
        self.call(self.client.post(url).json(report)).await
    }

    async fn call(&self, request: RequestBuilder) -> Result<()> {
        let response =
            request.bearer_auth(&self.token).send().await.context("cannot reach the portal")?;

        let status = response.status();
        if status.is_success() {
            return Ok(());
        }

        // An error from a proxy has no JSON body, and then the status is all there is to tell.
        let problem: Value = response.json().await.unwrap_or_default();
        let detail = problem["detail"].as_str().unwrap_or_default().to_owned();
        Err(Refusal { status, detail }.into())
    }

    fn url_of(&self, below_system: &[&str]) -> Result<Url> {
        let mut url = self.url.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("--url must start with https:// or http://"))?
            .pop_if_empty()
            .extend(["api", "v1", "systems", self.system.as_str()])
            .extend(below_system);
        Ok(url)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the portal answered {status}. {detail}")]
pub struct Refusal {
    status: StatusCode,
    detail: String,
}

impl Refusal {
    /// Whether the same report would be refused again.
    pub fn is_about_content(&self) -> bool {
        matches!(self.status.as_u16(), 400 | 413 | 422)
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Read, Write},
        net::TcpListener,
        thread,
    };

    use super::*;

    #[tokio::test]
    async fn no_report_is_sent_on_an_earlier_ones_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();

        // Each connection gets one answer, and stays open.
        thread::spawn(move || {
            let mut open = Vec::new();
            for mut connection in listener.incoming().flatten() {
                assert!(connection.read(&mut [0; 4096]).unwrap() > 0);
                connection.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
                open.push(connection);
            }
        });

        let timeout = Duration::from_secs(10);
        let portal = Destination::new(url, "castor".into(), "token".into(), None, timeout).unwrap();
        for _ in 0..3 {
            portal.send_samples(&SampleReport::default()).await.unwrap();
        }
    }
}
