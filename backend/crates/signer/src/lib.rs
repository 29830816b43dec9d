//! Slurm tokens and SSH certificates, from keys that this process holds or from `hpc-portal signer`.

mod accounts;
mod keys;
mod operators;
mod protocol;
mod server;

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, anyhow};
use hpc_portal_base::{
    config::{ClusterSettings, Config},
    per_user::PerUser,
};
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::{Credentials, Signing, TokenSource};

pub use crate::{
    accounts::admit_name,
    keys::{TOKEN_SECONDS, keygen},
    server::run,
};
use crate::{
    keys::Keys,
    protocol::{Reply, Request, Wanted},
};

/// A token is used again for this long, which leaves it most of its life.
const REUSE: Duration = Duration::from_secs(15);

pub struct Signer {
    system: String,
    settings: ClusterSettings,
    source: Source,
    tokens: PerUser<Result<Credentials, slurm::Error>>,
}

enum Source {
    Own(Keys),
    Socket(PathBuf),
}

impl TokenSource for Signer {
    fn credentials<'a>(&'a self, user: &'a str) -> Signing<'a> {
        Box::pin(self.token(user))
    }
}

impl Signer {
    pub fn new(config: &Config, system: &str, settings: &ClusterSettings) -> Result<Self> {
        let own_accounts = [
            ("poll_user", Some(&settings.poll_user)),
            ("benchmark_user", settings.benchmark_user.as_ref()),
        ];
        for (key, user) in own_accounts {
            user.map_or(Ok(()), |user| admit_name(settings, user))
                .map_err(|why| anyhow!("clusters.{system}.{key}: {why}"))?;
        }
        let source = match &config.signer {
            Some(signer) => Source::Socket(signer.socket.clone()),
            None => Source::Own(Keys::read(system, settings)?),
        };
        Ok(Self {
            system: system.to_owned(),
            settings: settings.clone(),
            source,
            tokens: PerUser::keeping_for(REUSE),
        })
    }

    pub async fn token(&self, user: &str) -> Result<Credentials, slurm::Error> {
        let sign = async { Ok(Credentials::new(user, self.sign(user, Wanted::Token).await?)) };
        self.tokens.get(user, sign).await.inspect_err(|_| self.tokens.forget(user))
    }

    /// Both are lines as in OpenSSH's `.pub` files.
    pub async fn certificate(
        &self,
        user: &str,
        public_key: String,
    ) -> Result<String, slurm::Error> {
        self.sign(user, Wanted::Certificate { public_key }).await
    }

    async fn sign(&self, user: &str, wanted: Wanted) -> Result<String, slurm::Error> {
        admit_name(&self.settings, user).map_err(slurm::Error::AccountRefused)?;
        let failed = |cause: anyhow::Error| slurm::Error::NoSigner { detail: format!("{cause:#}") };
        let socket = match &self.source {
            Source::Own(keys) => return keys.sign(user, &wanted).await.map_err(failed),
            Source::Socket(socket) => socket,
        };
        let request = Request { system: self.system.clone(), user: user.to_owned(), wanted };
        match protocol::ask(socket, &request).await.map_err(failed)? {
            Reply::Signed(text) => Ok(text),
            Reply::Refused(why) => Err(slurm::Error::AccountRefused(why)),
            Reply::Failed(detail) => Err(slurm::Error::NoSigner { detail }),
            Reply::Undecided => Err(slurm::Error::AccountingDown),
        }
    }
}
