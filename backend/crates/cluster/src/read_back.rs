//! Jobs that were just submitted. The submit is answered without waiting for one to be read back,
//! but its owner's next look at the queue does wait, so that the job is there.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hpc_portal_api_types::people::Person;
use hpc_portal_shared::{job::JobId, names::UserName};
use tokio_util::sync::CancellationToken;

use crate::{Cluster, ClusterUser, briefly};

#[derive(Default)]
pub(super) struct ReadBacks(Mutex<Vec<ReadBack>>);

struct ReadBack {
    owner: UserName,
    /// This token is cancelled when the read ends.
    done: CancellationToken,
}

impl ReadBacks {
    fn under_way(&self) -> MutexGuard<'_, Vec<ReadBack>> {
        let mut reads = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        reads.retain(|read| !read.done.is_cancelled());
        reads
    }

    fn pending_for(&self, person: &Person) -> Vec<CancellationToken> {
        self.under_way()
            .iter()
            .filter(|read| person.unix_name.as_ref() == Some(&read.owner))
            .map(|read| read.done.clone())
            .collect()
    }
}

impl Cluster {
    /// Waits until the jobs that the person has submitted so far have been read back.
    pub async fn catch_up_with(&self, person: &Person) {
        for done in self.read_backs.pending_for(person) {
            done.cancelled().await;
        }
    }
}

impl ClusterUser {
    /// Reads a new job in the background. If the read fails, the next poll brings the job.
    pub fn read_back(&self, id: JobId) {
        let done = CancellationToken::new();
        let pending = ReadBack { owner: self.name.clone(), done: done.clone() };
        self.cluster.read_backs.under_way().push(pending);

        let user = self.clone();
        tokio::spawn(async move {
            let _until_read = done.drop_guard();

            let read = async { user.slurm().await?.job(id).await };
            if let Ok(job) = briefly(read).await {
                user.cluster.note(&job);
            }
        });
    }
}
