use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hpc_portal_formats::hardware::is_node_name;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ssh {
    pub host: String,
    #[serde(default = "default_port")]
    pub port: u16,
    pub ca_key_file: PathBuf,
    pub host_keys: Vec<String>,
    /// A certificate's forced command takes the place of sshd's `Subsystem` line, with its options.
    #[serde(default)]
    pub sftp_options: String,
}

fn default_port() -> u16 {
    22
}

impl Ssh {
    pub(super) fn settle(&mut self, key: &str, dir: &Path) -> Result<()> {
        ensure!(
            is_node_name(&self.host) || self.host.parse::<std::net::IpAddr>().is_ok(),
            "{key}.host: write a host name"
        );
        ensure!(
            !self.host_keys.is_empty()
                && self.host_keys.iter().all(|line| crate::host_key::HostKey::read(line).is_some()),
            "{key}.host_keys: give at least one of the host's public keys, such as \"ssh-ed25519 AAAA…\""
        );

        // sshd splits them at spaces, and knows no quotes.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || " -_,./%@".contains(letter);
        self.sftp_options = self.sftp_options.trim().to_owned();
        ensure!(
            self.sftp_options.chars().all(is_plain)
                && (self.sftp_options.is_empty() || self.sftp_options.starts_with('-')),
            "{key}.sftp_options: write only sftp-server's options, such as \"-u 0027 -l INFO\""
        );

        self.ca_key_file = dir.join(&self.ca_key_file);
        Ok(())
    }
}
