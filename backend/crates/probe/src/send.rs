//! Reports a node's inventory to the portal.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hpc_portal_formats::hardware::Inventory;
use reqwest::{Certificate, Client, Url, redirect::Policy};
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
        let mut builder = Client::builder().timeout(timeout).redirect(Policy::none()).no_proxy();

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
        let url = self.report_url(node)?;
        let request = self.client.put(url).bearer_auth(&self.token).json(inventory);
        let response = request.send().await.context("cannot reach the portal")?;

        let status = response.status();
        if status.is_success() {
            return Ok(());
        }

        // An error from a proxy has no JSON body, and then the status is all there is to tell.
        let problem: Value = response.json().await.unwrap_or_default();
        let detail = problem["detail"].as_str().unwrap_or_default();
        bail!("the portal answered {status}. {detail}")
    }

    fn report_url(&self, node: &str) -> Result<Url> {
        let path = ["api", "v1", "systems", self.system.as_str(), "health", "nodes", node];

        let mut url = self.url.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("--url must start with https:// or http://"))?
            .pop_if_empty()
            .extend(path);

        Ok(url)
    }
}
