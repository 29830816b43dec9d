//! Reporting to the portal.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hpc_portal_formats::hardware::Inventory;
use reqwest::{Certificate, Client, Url, redirect::Policy};
use serde_json::Value;

pub struct Destination {
    client: Client,
    url: Url,
    system: String,
    token: String,
}

impl Destination {
    pub fn new(
        url: Url,
        system: String,
        token: String,
        authorities: Option<Vec<u8>>,
        timeout: Duration,
    ) -> Result<Self> {
        let client = Client::builder().timeout(timeout).redirect(Policy::none());
        let client = match authorities {
            Some(pem) => {
                let certificates = Certificate::from_pem_bundle(&pem).unwrap_or_default();
                ensure!(!certificates.is_empty(), "--ca-file holds no PEM certificate");
                client.tls_certs_only(certificates)
            }
            // A node's image may have no certificates at all.
            None if url.scheme() == "http" => client.tls_certs_only([]),
            None => client,
        };
        Ok(Self { client: client.no_proxy().build()?, url, system, token })
    }

    pub async fn send(&self, node: &str, inventory: &Inventory) -> Result<()> {
        let mut url = self.url.clone();
        let path = ["api", "v1", "systems", &self.system, "health", "nodes", node];
        url.path_segments_mut()
            .map_err(|()| anyhow!("--url must start with https:// or http://"))?
            .pop_if_empty()
            .extend(path);
        let request = self.client.put(url).bearer_auth(&self.token).json(inventory);
        let response = request.send().await.context("cannot reach the portal")?;
        let status = response.status();
        if !status.is_success() {
            let problem: Value = response.json().await.unwrap_or_default();
            bail!(
                "the portal answered {status}. {}",
                problem["detail"].as_str().unwrap_or_default()
            );
        }
        Ok(())
    }
}
