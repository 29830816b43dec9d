//! The two ways to an SFTP server that runs as the user.

use anyhow::Result;
use hpc_portal_base::{
    config::{ClusterSettings, Ssh},
    host_key::HostKey,
    process::bare_command,
};
use hpc_portal_signer::{Signer, keygen};

use super::protocol::Connection;

pub enum Transport {
    Command(Vec<String>),
    Ssh(Ssh),
}

impl Transport {
    pub fn of(settings: &ClusterSettings) -> Option<Self> {
        let command = Some(settings.sftp_command.clone()).filter(|words| !words.is_empty());
        settings.ssh.clone().map(Self::Ssh).or(command.map(Self::Command))
    }

    pub async fn connect(&self, signer: &Signer, user: &str) -> Result<Connection> {
        match self {
            Self::Command(words) => {
                let mut command = bare_command(&words[0]);
                command.args(words[1..].iter().map(|word| word.replace("{user}", user)));
                Connection::start(command).await
            }
            Self::Ssh(ssh) => over_ssh(ssh, signer, user).await,
        }
    }
}

/// Each connection has a key of its own, which is deleted once it has been used.
async fn over_ssh(ssh: &Ssh, signer: &Signer, user: &str) -> Result<Connection> {
    let dir = tempfile::Builder::new().prefix("hpc-portal-ssh-").tempdir()?;
    keygen(dir.path(), &["-t", "ed25519", "-N", "", "-C", "", "-f", "key"]).await?;
    let public_key = tokio::fs::read_to_string(dir.path().join("key.pub")).await?;
    tokio::fs::write(dir.path().join("key-cert.pub"), signer.certificate(user, public_key).await?)
        .await?;
    let pinned = ssh
        .host_keys
        .iter()
        .filter_map(|line| HostKey::read(line))
        .map(|key| format!("pinned {} {}\n", key.kind, key.base64));
    tokio::fs::write(dir.path().join("known_hosts"), pinned.collect::<String>()).await?;

    let mut command = bare_command("ssh");
    command.current_dir(&dir).args([
        "-F",
        "none",
        "-i",
        "key",
        "-l",
        user,
        "-p",
        &ssh.port.to_string(),
    ]);
    for option in [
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
    ] {
        command.args(["-o", option]);
    }
    command.args(["-s", "--", &ssh.host, "sftp"]);
    Connection::start(command).await
}
