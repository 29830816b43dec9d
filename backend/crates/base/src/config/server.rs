//! The `[server]` section.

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

use super::{Secret, positive};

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
            timeout_seconds: positive(60),
            metrics_token: None,
            metrics_token_file: None,
        }
    }
}

impl Server {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.get().into())
    }

    pub(super) fn finalize(&mut self, dir: &Path) -> Result<()> {
        if let Some(url) = &self.public_url {
            let is_web_url = matches!(url.scheme(), "http" | "https");
            ensure!(
                is_web_url && url.path() == "/" && url.query().is_none(),
                "server.public_url: write a scheme and a host with no path, such as https://hpc.example.org"
            );
        } else {
            ensure!(
                !self.listen.ip().is_unspecified(),
                "server.public_url: needed when server.listen is {}",
                self.listen
            );
        }

        let inline = self.metrics_token.as_ref();
        let file = self.metrics_token_file.as_deref();
        self.metrics_token = Secret::inline_or_file("server.metrics_token", inline, file, dir)?;
        ensure!(
            self.metrics_token.as_ref().is_none_or(|token| token.expose().len() >= 16),
            "server.metrics_token: use at least 16 characters"
        );

        Ok(())
    }
}
