//! Jobs that were just submitted. The submit is answered without waiting for one to be read back,
//! but its owner's next look at the queue does wait, so that the job is there.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hpc_portal_shared::job::JobId;
use tokio_util::sync::CancellationToken;

use super::{ClusterUser, briefly};

/// Each with its owner. The token is cancelled when the read ends.
#[derive(Default)]
pub(super) struct Arrivals(Mutex<Vec<(String, CancellationToken)>>);

impl Arrivals {
    fn under_way(&self) -> MutexGuard<'_, Vec<(String, CancellationToken)>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|(_, read)| !read.is_cancelled());
        all
    }

    pub async fn wait_for_those_of(&self, user: &str) {
        let own: Vec<CancellationToken> =
            self.under_way().iter().filter(|it| it.0 == user).map(|it| it.1.clone()).collect();
        for read in own {
            read.cancelled().await;
        }
    }
}

impl ClusterUser {
    /// If the read fails, the next poll brings the job.
    pub fn read_back(&self, id: JobId) {
        let (user, read) = (self.clone(), CancellationToken::new());
        self.cluster.arrivals.under_way().push((self.name.clone(), read.clone()));
        tokio::spawn(async move {
            let _until_read = read.drop_guard();
            if let Ok(job) = briefly(async { user.slurm().await?.job(id).await }).await {
                user.cluster.note(&job);
            }
        });
    }
}
