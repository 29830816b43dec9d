//! The records of one array. The controller forgets a task minutes after its end, while others still run.

use std::collections::BTreeMap;

use hpc_portal_base::clock::DAY;
use hpc_portal_cluster::Queue;
use hpc_portal_shared::job::Job;
use hpc_portal_slurm as slurm;

use crate::jobs::{find, find::Found};

/// Ids are used again, but not this soon. A requeued task has a later time of submission than its array.
const SAME_ARRAY_SECONDS: u64 = 30 * DAY.unsigned_abs();

pub struct Tasks {
    /// In the order of their ids.
    records: Vec<Job>,
    /// Why accounting gave none.
    notice: Option<String>,
}

impl Tasks {
    /// `current` is what the controller holds under the array's number.
    pub async fn read(found: &Found, current: Vec<Job>) -> Self {
        let Found { cluster, job: known, .. } = found;
        let ask =
            async { find::reader(cluster, &found.person).await?.past_family(known.id.job).await };
        let (mut past, notice) = match cluster.accounted(ask).await {
            Ok(past) => (past, None),
            Err(slurm::Error::UnknownJob) => (Vec::new(), None),
            Err(slurm::Error::UnknownCall) => (
                Vec::new(),
                Some(
                    "This system keeps no accounting, so tasks that ended a while ago are missing."
                        .to_owned(),
                ),
            ),
            Err(error) => {
                (Vec::new(), Some(format!("{error} Tasks that ended a while ago may be missing.")))
            }
        };
        // What is active in accounting alone is a stale record.
        past.retain(|job| !job.is_active());
        past.sort_by_key(|job| job.submitted_at);

        let mut tasks = Self { records: Vec::new(), notice };
        tasks.update(past.into_iter().chain(current), known);
        if tasks.records.is_empty() {
            tasks.records.push(known.clone());
        }
        tasks
    }

    pub fn records(&self) -> &[Job] {
        &self.records
    }

    /// Why some tasks may be missing.
    pub fn notices(&self) -> impl Iterator<Item = String> + use<> {
        let is_cut = self.records.iter().any(Job::has_cut_task_list);
        let of_cut = is_cut.then(|| {
            "Slurm names only the first of the tasks that wait, so more wait than are shown."
                .to_owned()
        });
        self.notice.clone().into_iter().chain(of_cut)
    }

    /// Takes on what the poller has seen. `false` if a task has left the queue without being seen to end.
    pub fn follow(&mut self, queue: &Queue, known: &Job) -> bool {
        let current: BTreeMap<u32, &Job> =
            queue.family(known.id.job).map(|job| (job.slurm_job_id, job)).collect();
        let mut active = self.records.iter().filter(|job| job.is_active());
        let has_lost_one = active.any(|job| !current.contains_key(&job.slurm_job_id));

        self.update(current.into_values().cloned(), known);
        !has_lost_one || queue.outage.is_some()
    }

    /// The last task takes over the id of the record in which all waited, so that id is the key.
    fn update(&mut self, newer: impl Iterator<Item = Job>, known: &Job) {
        let apart = |job: &Job| {
            let [one, other] = [job, known].map(|job| job.submitted_at.unwrap_or_default().0);
            one.abs_diff(other)
        };
        let newer = newer.filter(|job| {
            job.id.job == known.id.job && job.user == known.user && apart(job) < SAME_ARRAY_SECONDS
        });

        let all = std::mem::take(&mut self.records).into_iter().chain(newer);
        let latest: BTreeMap<u32, Job> = all.map(|job| (job.slurm_job_id, job)).collect();
        self.records = latest.into_values().collect();
        self.records.sort_by_key(|job| job.id);
    }
}
