//! Jobs that were just submitted. The submit is answered without waiting for one to be read back,
//! but its owner's next look at the queue does wait, so that the job is there.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hpc_portal_api_types::people::Person;
use hpc_portal_shared::{job::JobId, names::UserName};
use tokio_util::sync::CancellationToken;

use crate::{Cluster, ClusterUser, briefly};

/// Each with its owner. The token is cancelled when the read ends.
#[derive(Default)]
pub(super) struct Arrivals(Mutex<Vec<(UserName, CancellationToken)>>);

impl Arrivals {
    fn under_way(&self) -> MutexGuard<'_, Vec<(UserName, CancellationToken)>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|(_, read)| !read.is_cancelled());
        all
    }
}

impl Cluster {
    /// Waits until the jobs that the person has submitted so far have been read back.
    pub async fn catch_up_with(&self, person: &Person) {
        let own: Vec<CancellationToken> = {
            let all = self.arrivals.under_way();
            let own = all.iter().filter(|(owner, _)| Some(owner) == person.unix_name.as_ref());
            own.map(|(_, read)| read.clone()).collect()
        };
        for read in own {
            read.cancelled().await;
        }
    }
}

impl ClusterUser {
    /// If the read fails, the next poll brings the job.
    pub fn read_back(&self, id: JobId) {
        let user = self.clone();
        let read = CancellationToken::new();
        self.cluster.arrivals.under_way().push((self.name.clone().into(), read.clone()));
        tokio::spawn(async move {
            let _until_read = read.drop_guard();
            if let Ok(job) = briefly(async { user.slurm().await?.job(id).await }).await {
                user.cluster.note(&job);
            }
        });
    }
}
