//! Acting on a cluster as the person who is signed in.

use std::sync::Arc;

use hpc_portal_api_types::people::Person;
use hpc_portal_base::config::FileAccess;
use hpc_portal_shared::names::UserName;
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::Session;

use crate::{Cluster, Error, sftp::Files};

/// Someone with an account that the portal may act as.
#[derive(Clone)]
pub struct ClusterUser {
    pub cluster: Arc<Cluster>,
    pub name: UserName,
}

impl ClusterUser {
    pub fn new(cluster: &Arc<Cluster>, person: &Person) -> Result<Self, Error> {
        let name = person.unix_name.clone().ok_or_else(|| {
            Error::NoAccount("Your sign-in is not linked to a cluster account.".to_owned())
        })?;
        hpc_portal_signer::admit_name(&cluster.settings, &name).map_err(Error::NoAccount)?;
        Ok(Self { cluster: cluster.clone(), name })
    }

    pub async fn slurm(&self) -> Result<Session<'_>, slurm::Error> {
        self.cluster.session(&self.name).await
    }

    pub fn files(&self) -> Files {
        Files(self.clone())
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
            Err(failure) => Err(self.why_unknown().await.unwrap_or_else(|| failure.into())),
        }
    }

    /// Set if the cluster has no account of this name.
    async fn why_unknown(&self) -> Option<Error> {
        let ask = async { self.slurm().await?.require_known_user().await };
        let error = self.cluster.accounted(ask).await.err()?;
        matches!(error, slurm::Error::AccountRefused(_)).then(|| error.into())
    }
}
