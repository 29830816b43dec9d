//! Acting on a cluster as the person who is signed in.

use std::sync::Arc;

use hpc_portal_shared::job::Job;
use hpc_portal_slurm::{self as slurm, Session};

use super::{Cluster, briefly, sftp::Files};
use crate::{
    auth::Person,
    clock::{self, DAY},
    web::AppError,
};

const HISTORY_SECONDS: i64 = 7 * DAY;

/// Someone with an account that the portal may act as.
#[derive(Clone)]
pub struct ClusterUser {
    pub cluster: Arc<Cluster>,
    pub name: String,
}

impl ClusterUser {
    pub fn new(cluster: &Arc<Cluster>, person: &Person) -> Result<Self, AppError> {
        let refusal = |why: String| AppError::forbidden("no_cluster_account", why);
        let name = person.unix_name.clone().ok_or_else(|| {
            refusal("Your sign-in is not linked to a cluster account.".to_owned())
        })?;
        cluster.signer.admit(&name).map_err(refusal)?;
        Ok(Self { cluster: cluster.clone(), name })
    }

    pub async fn slurm(&self) -> Result<Session<'_>, slurm::Error> {
        self.cluster.session(&self.name).await
    }

    pub fn files(&self) -> Files<'_> {
        self.cluster.sftp.as_user(&self.name)
    }

    pub async fn home(&self) -> Result<String, AppError> {
        match &self.cluster.settings.home {
            Some(pattern) => Ok(pattern.replace("{user}", &self.name)),
            None => Ok(self.files().start_directory().await?),
        }
    }

    /// The last seven days, from accounting.
    pub async fn past_jobs(&self) -> Result<Arc<Vec<Job>>, slurm::Error> {
        let since = clock::now().plus(-HISTORY_SECONDS);
        let fetch = async { self.slurm().await?.own_past_jobs(since).await.map(Arc::new) };
        self.cluster.history.get(&self.name, briefly(fetch)).await
    }
}
