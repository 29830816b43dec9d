//! The only code that reads Slurm's key or uses the SSH authority.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_base::{config, config::ClusterSettings, host_key::HostKey, process::bare_command};
use hpc_portal_slurm::JwtKey;

use crate::protocol::Wanted;

pub const TOKEN_SECONDS: i64 = 60;

pub struct Keys {
    jwt: JwtKey,
    ssh_authority: Option<PathBuf>,
    /// The certificate's option that allows only SFTP.
    forced_command: String,
}

impl Keys {
    pub fn read(system: &str, settings: &ClusterSettings) -> Result<Self> {
        let key = format!("clusters.{system}.jwt_key_file");
        let jwt = JwtKey::new(&config::read_file(&key, &settings.jwt_key_file)?)
            .map_err(|why| anyhow!("{key}: not a key ({why})"))?;
        let ssh_authority = settings.ssh.as_ref().map(|ssh| ssh.ca_key_file.clone());
        if let Some(file) = &ssh_authority {
            config::read_file(&format!("clusters.{system}.ssh.ca_key_file"), file)?;
        }

        let options = settings.ssh.as_ref().map_or("", |ssh| ssh.sftp_options.as_str());
        let forced_command = format!("force-command=internal-sftp {options}").trim_end().to_owned();
        Ok(Self { jwt, ssh_authority, forced_command })
    }

    pub async fn sign(&self, user: &str, wanted: &Wanted) -> Result<String> {
        match wanted {
            Wanted::Token => Ok(self.jwt.sign(user, TOKEN_SECONDS)?.into_token()),
            Wanted::Certificate { public_key } => self.certify(user, public_key).await,
        }
    }

    async fn certify(&self, user: &str, public_key: &str) -> Result<String> {
        let authority = self.ssh_authority.as_ref().context("this system has no ssh section")?;
        let key = HostKey::read(public_key).context("that is no public key")?;
        let dir = tempfile::Builder::new().prefix("hpc-portal-sign-").tempdir()?;
        tokio::fs::write(dir.path().join("key.pub"), format!("{} {}\n", key.kind, key.base64))
            .await?;
        let name = format!("hpc-portal for {user}");
        let authority = authority.to_string_lossy();
        let limits =
            ["-V", "-1m:+1m", "-O", "clear", "-O", self.forced_command.as_str(), "key.pub"];
        keygen(
            dir.path(),
            &[&["-s", &authority, "-P", "", "-n", user, "-I", &name], &limits[..]].concat(),
        )
        .await?;
        Ok(tokio::fs::read_to_string(dir.path().join("key-cert.pub")).await?)
    }
}

pub async fn keygen(dir: &std::path::Path, arguments: &[&str]) -> Result<()> {
    let mut command = bare_command("ssh-keygen");
    let run = command.current_dir(dir).arg("-q").args(arguments).kill_on_drop(true).output();
    let output = run.await.context("cannot run ssh-keygen; install OpenSSH's client")?;
    ensure!(
        output.status.success(),
        "ssh-keygen: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
