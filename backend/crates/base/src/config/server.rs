use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use ipnet::IpNet;
use serde::Deserialize;
use url::Url;

use super::Secret;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Server {
    pub listen: SocketAddr,
    pub(super) public_url: Option<Url>,
    pub trusted_proxies: Vec<IpNet>,
    pub timeout_seconds: NonZeroU32,
    pub metrics_token: Option<Secret>,
    metrics_token_file: Option<PathBuf>,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 8080)),
            public_url: None,
            trusted_proxies: vec![
                IpAddr::from(Ipv4Addr::LOCALHOST).into(),
                IpAddr::from(Ipv6Addr::LOCALHOST).into(),
            ],
            timeout_seconds: NonZeroU32::new(60).expect("not zero"),
            metrics_token: None,
            metrics_token_file: None,
        }
    }
}

impl Server {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.get().into())
    }

    pub(super) fn settle(&mut self, dir: &Path) -> Result<()> {
        match &self.public_url {
            Some(url) => ensure!(
                matches!(url.scheme(), "http" | "https")
                    && url.path() == "/"
                    && url.query().is_none(),
                "server.public_url: write a scheme and a host with no path, such as https://hpc.example.org"
            ),
            None => ensure!(
                !self.listen.ip().is_unspecified(),
                "server.public_url: needed when server.listen is {}",
                self.listen
            ),
        }
        self.metrics_token = Secret::either(
            "server.metrics_token",
            self.metrics_token.as_ref(),
            self.metrics_token_file.as_deref(),
            dir,
        )?;
        ensure!(
            self.metrics_token.as_ref().is_none_or(|token| token.expose().len() >= 16),
            "server.metrics_token: use at least 16 characters"
        );
        Ok(())
    }
}
