//! The `[clusters.SYSTEM.ssh]` sections.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use hpc_portal_formats::hardware::is_node_name;
use serde::Deserialize;

use crate::host_key::HostKey;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ssh {
    pub host: String,
    #[serde(default = "default_port")]
    pub port: u16,
    pub ca_key_file: PathBuf,
    pub host_keys: Vec<String>,
    /// The options for sftp-server. A certificate's forced command takes the place of sshd's
    /// `Subsystem` line, with the options of that line.
    #[serde(default)]
    pub sftp_options: String,
}

fn default_port() -> u16 {
    22
}

impl Ssh {
    pub(super) fn finalize(&mut self, key: &str, dir: &Path) -> Result<()> {
        ensure!(
            is_node_name(&self.host) || self.host.parse::<IpAddr>().is_ok(),
            "{key}.host: write a host name"
        );

        let are_keys = self.host_keys.iter().all(|line| HostKey::read(line).is_some());
        ensure!(
            !self.host_keys.is_empty() && are_keys,
            "{key}.host_keys: give at least one of the host's public keys, such as \"ssh-ed25519 AAAA…\""
        );

        self.sftp_options = self.sftp_options.trim().to_owned();
        ensure!(
            are_plain_options(&self.sftp_options),
            "{key}.sftp_options: write only sftp-server's options, such as \"-u 0027 -l INFO\""
        );

        self.ca_key_file = dir.join(&self.ca_key_file);
        Ok(())
    }
}

/// Whether the text is options that need no quotes. sshd splits them at spaces, and knows no
/// quotes.
fn are_plain_options(text: &str) -> bool {
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || " -_,./%@".contains(character);
    text.chars().all(is_plain) && (text.is_empty() || text.starts_with('-'))
}
