//! The only code that reads Slurm's key or uses the SSH authority.

use std::path::{Path, PathBuf};

use anyhow::Context;
use hpc_portal_base::{
    config::{self, ClusterSettings},
    host_key::HostKey,
    process::bare_command,
};
use hpc_portal_shared::names::{SystemName, UserName};
use hpc_portal_slurm::JwtKey;

use crate::{Error, protocol::CredentialKind};

/// How long a Slurm token is valid.
pub const TOKEN_SECONDS: i64 = 60;

pub struct Keys {
    jwt: JwtKey,
    ssh_authority: Option<PathBuf>,
    /// The certificate's option that allows only SFTP.
    forced_command: String,
}

impl Keys {
    pub fn read(system: &SystemName, settings: &ClusterSettings) -> Result<Self, Error> {
        let jwt_setting = format!("clusters.{system}.jwt_key_file");
        let bytes =
            config::read_file(&jwt_setting, &settings.jwt_key_file).map_err(Error::Setup)?;
        let jwt = JwtKey::new(&bytes).map_err(|error| Error::InvalidJwtKey {
            system: system.clone(),
            reason: error.to_string(),
        })?;

        let ssh_authority = settings.ssh.as_ref().map(|ssh| ssh.ca_key_file.clone());
        if let Some(file) = &ssh_authority {
            let ssh_setting = format!("clusters.{system}.ssh.ca_key_file");
            config::read_file(&ssh_setting, file).map_err(Error::Setup)?;
        }

        let options = settings.ssh.as_ref().map_or("", |ssh| ssh.sftp_options.as_str());
        let forced_command = format!("force-command=internal-sftp {options}").trim_end().to_owned();
        Ok(Self { jwt, ssh_authority, forced_command })
    }

    pub async fn sign(&self, user: &UserName, kind: &CredentialKind) -> anyhow::Result<String> {
        match kind {
            CredentialKind::Token => Ok(self.jwt.sign(user, TOKEN_SECONDS)?.into_token()),
            CredentialKind::Certificate { public_key } => self.certify(user, public_key).await,
        }
    }

    async fn certify(&self, user: &UserName, public_key: &str) -> anyhow::Result<String> {
        let authority = self.ssh_authority.as_ref().context("this system has no ssh section")?;
        let key = HostKey::read(public_key).context("that is no public key")?;

        let dir = tempfile::Builder::new().prefix("hpc-portal-sign-").tempdir()?;
        let key_line = format!("{} {}\n", key.kind, key.base64);
        tokio::fs::write(dir.path().join("key.pub"), key_line).await?;

        let authority = authority.to_string_lossy();
        let key_id = format!("hpc-portal for {user}");
        let identity = ["-s", &*authority, "-P", "", "-n", user.as_str(), "-I", key_id.as_str()];
        let limits = ["-V", "-1m:+1m", "-O", "clear", "-O", self.forced_command.as_str()];
        let arguments = [&identity[..], &limits[..], &["key.pub"]].concat();
        keygen(dir.path(), &arguments).await?;

        Ok(tokio::fs::read_to_string(dir.path().join("key-cert.pub")).await?)
    }
}

/// Runs `ssh-keygen` in `dir`.
pub async fn keygen(dir: &Path, arguments: &[&str]) -> Result<(), Error> {
    let mut command = bare_command("ssh-keygen");
    command.current_dir(dir).arg("-q").args(arguments).kill_on_drop(true);

    let output = command.output().await.map_err(Error::CannotRunKeygen)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        return Err(Error::KeygenFailed { stderr });
    }
    Ok(())
}
