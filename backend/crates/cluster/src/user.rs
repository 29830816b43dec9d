//! Acting on a cluster as the person who is signed in.

use std::sync::Arc;

use hpc_portal_api_types::people::Person;
use hpc_portal_base::config::FileAccess;
use hpc_portal_shared::names::UserName;
use hpc_portal_slurm::{self as slurm, Session};

use crate::{Cluster, Error, sftp::Files};

/// Someone with an account that the portal may act as.
#[derive(Clone)]
pub struct ClusterUser {
    pub cluster: Arc<Cluster>,
    pub name: UserName,
}

impl ClusterUser {
    pub fn new(cluster: &Arc<Cluster>, person: &Person) -> Result<Self, Error> {
        let Some(name) = person.unix_name.clone() else {
            let message = "Your sign-in is not linked to a cluster account.";
            return Err(Error::NoAccount(message.to_owned()));
        };

        if let Err(refusal) = hpc_portal_signer::admit_name(&cluster.settings, &name) {
            return Err(Error::NoAccount(refusal.to_string()));
        }
        Ok(Self { cluster: cluster.clone(), name })
    }

    pub async fn slurm(&self) -> Result<Session<'_>, slurm::Error> {
        self.cluster.session(&self.name).await
    }

    pub fn files(&self) -> Files {
        Files { user: self.clone() }
    }

    pub fn require_writable_files(&self) -> Result<(), Error> {
        if self.cluster.settings.file_access() != FileAccess::ReadWrite {
            return Err(Error::FilesReadOnly);
        }
        Ok(())
    }

    pub async fn home(&self) -> Result<String, Error> {
        if let Some(pattern) = &self.cluster.settings.home {
            return Ok(pattern.replace("{user}", &self.name));
        }

        match self.files().real_path(".").await {
            Ok(home) => Ok(home),
            // SSH does not say why a login failed.
            Err(failure) => {
                Err(self.unknown_account_error().await.unwrap_or_else(|| failure.into()))
            }
        }
    }

    /// Slurm's refusal, if the cluster has no account of this name.
    async fn unknown_account_error(&self) -> Option<Error> {
        let check = async { self.slurm().await?.require_known_user().await };

        match self.cluster.accounted(check).await {
            Err(error @ slurm::Error::AccountRefused(_)) => Some(error.into()),
            _ => None,
        }
    }
}
