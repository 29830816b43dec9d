//! Reading the whole of a long queue in the background, while the polls go on.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use hpc_portal_slurm as slurm;
use tokio::task::JoinHandle;

use crate::{
    Cluster, JobSet,
    blocking::task_failure,
    budget::ReadPlan,
    patching::{FreshRecords, Records, share_record},
};

type Outcome = Result<Records, slurm::Error>;

/// A read of the whole queue that is under way. Dropping it ends the read.
pub(super) struct WholeRead {
    pub plan: ReadPlan,
    task: JoinHandle<(Outcome, Duration)>,
    /// What was read singly since this read began. It is newer than what this read will bring.
    pub newer: FreshRecords,
    /// The numbers of the changed jobs that are left to this read.
    pub awaited: Vec<u32>,
}

impl WholeRead {
    pub fn start(
        cluster: &Arc<Cluster>,
        last: &Arc<JobSet>,
        plan: ReadPlan,
        expected_length: usize,
    ) -> Self {
        let cluster = cluster.clone();
        let last = last.clone();
        let pack = move |job| share_record(&last, &job);

        let task = tokio::spawn(async move {
            let began = Instant::now();
            let jobs = async { cluster.observer().await?.jobs_as(expected_length, pack).await };
            (jobs.await, began.elapsed())
        });
        Self { plan, task, newer: FreshRecords::new(), awaited: Vec::new() }
    }

    pub fn is_finished(&self) -> bool {
        self.task.is_finished()
    }

    /// The jobs, and how long Slurm took. It is asked for once.
    pub async fn outcome(&mut self) -> (Outcome, Duration) {
        let ended = (&mut self.task).await;
        ended.unwrap_or_else(|cause| (Err(task_failure(cause)), Duration::ZERO))
    }
}

impl Drop for WholeRead {
    fn drop(&mut self) {
        self.task.abort();
    }
}
