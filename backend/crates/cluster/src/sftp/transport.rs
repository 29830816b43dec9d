//! The two ways to an SFTP server that runs as the user.

use anyhow::Result;
use hpc_portal_base::{
    config::{ClusterSettings, Ssh},
    host_key::HostKey,
    process::bare_command,
};
use hpc_portal_shared::names::UserName;
use hpc_portal_signer::{Signer, keygen};
use tokio::fs;

use super::connection::Connection;

/// The options that make ssh use only the key and the host keys in its working directory.
const SSH_OPTIONS: [&str; 11] = [
    "BatchMode=yes",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "CertificateFile=key-cert.pub",
    "PreferredAuthentications=publickey",
    "StrictHostKeyChecking=yes",
    "HostKeyAlias=pinned",
    "UserKnownHostsFile=known_hosts",
    "GlobalKnownHostsFile=/dev/null",
    "UpdateHostKeys=no",
    "LogLevel=ERROR",
];

pub enum Transport {
    /// A program and its arguments, in which `{user}` stands for the user.
    Command(Vec<String>),
    Ssh(Ssh),
}

impl Transport {
    pub fn from_settings(settings: &ClusterSettings) -> Option<Self> {
        if let Some(ssh) = &settings.ssh {
            return Some(Self::Ssh(ssh.clone()));
        }
        if settings.sftp_command.is_empty() {
            return None;
        }
        Some(Self::Command(settings.sftp_command.clone()))
    }

    pub async fn connect(&self, signer: &Signer, user: &UserName) -> Result<Connection> {
        match self {
            Self::Command(words) => {
                let mut command = bare_command(&words[0]);
                command.args(words[1..].iter().map(|word| word.replace("{user}", user)));
                Connection::start(command).await
            }
            Self::Ssh(ssh) => connect_over_ssh(ssh, signer, user).await,
        }
    }
}

/// Connects with a key of the connection's own, which is deleted once it has been used.
async fn connect_over_ssh(ssh: &Ssh, signer: &Signer, user: &UserName) -> Result<Connection> {
    let dir = tempfile::Builder::new().prefix("hpc-portal-ssh-").tempdir()?;

    keygen(dir.path(), &["-t", "ed25519", "-N", "", "-C", "", "-f", "key"]).await?;
    let public_key = fs::read_to_string(dir.path().join("key.pub")).await?;
    let certificate = signer.certificate(user, public_key).await?;
    fs::write(dir.path().join("key-cert.pub"), certificate).await?;
    fs::write(dir.path().join("known_hosts"), known_hosts(ssh)).await?;

    let mut command = bare_command("ssh");
    command.current_dir(&dir);
    command.args(["-F", "none", "-i", "key", "-l", user.as_str(), "-p", &ssh.port.to_string()]);
    for option in SSH_OPTIONS {
        command.args(["-o", option]);
    }
    command.args(["-s", "--", &ssh.host, "sftp"]);

    Connection::start(command).await
}

/// The text of a `known_hosts` file that has the settings' keys under the alias `pinned`.
fn known_hosts(ssh: &Ssh) -> String {
    let keys = ssh.host_keys.iter().filter_map(|line| HostKey::read(line));
    keys.map(|key| format!("pinned {} {}\n", key.kind, key.base64)).collect()
}
