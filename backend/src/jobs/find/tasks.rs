//! The records of one array. The controller forgets a task minutes after its end, while others
//! still run.

use std::{collections::BTreeMap, sync::Arc};

use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock::DAY;
use hpc_portal_cluster::{Cluster, Queue, Record};
use hpc_portal_shared::job::Job;
use hpc_portal_slurm as slurm;

use super::lookup::reading_session;

/// Ids are used again, but not this soon. A requeued task has a later time of submission than its
/// array.
const SAME_ARRAY_SECONDS: u64 = 30 * DAY.unsigned_abs();

/// All that the controller and accounting know of an array's tasks.
pub struct Tasks {
    /// The records, in the order of their ids.
    records: Vec<Job>,
    /// Why accounting gave no records.
    accounting_notice: Option<String>,
}

impl Tasks {
    /// Reads the array that `known_task` belongs to. `current` is what the controller holds under
    /// the array's number.
    pub async fn read(
        cluster: &Arc<Cluster>,
        person: &Person,
        known_task: &Job,
        current: Vec<Job>,
    ) -> Self {
        let request = async {
            let session = reading_session(cluster, person).await?;
            session.past_family(known_task.id.job).await
        };
        let answer = cluster.accounted(request).await;
        let accounting_notice = answer.as_ref().err().and_then(missing_tasks_notice);

        // What is active in accounting alone is a stale record.
        let mut past = answer.unwrap_or_default();
        past.retain(|job| !job.is_active());
        past.sort_by_key(|job| job.submitted_at);

        let mut tasks = Self { records: Vec::new(), accounting_notice };
        tasks.update(past.into_iter().chain(current), known_task);
        if tasks.records.is_empty() {
            tasks.records.push(known_task.clone());
        }
        tasks
    }

    pub fn records(&self) -> &[Job] {
        &self.records
    }

    /// Why some tasks may be missing.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::from_iter(self.accounting_notice.clone());

        if self.records.iter().any(Job::has_cut_task_list) {
            let notice =
                "Slurm names only the first of the tasks that wait, so more wait than are shown.";
            notices.push(notice.to_owned());
        }
        notices
    }

    /// Takes on what the poller has seen. Returns `false` if a task has left the queue without
    /// being seen to end.
    pub fn follow(&mut self, queue: &Queue, known_task: &Job) -> bool {
        let current: BTreeMap<u32, &Record> =
            queue.family(known_task.id.job).map(|job| (job.slurm_job_id, job)).collect();
        let mut active = self.records.iter().filter(|job| job.is_active());
        let has_lost_one = active.any(|job| !current.contains_key(&job.slurm_job_id));

        self.update(current.into_values().map(Record::unpack), known_task);
        !has_lost_one || queue.outage.is_some()
    }

    /// Merges in newer records. The last task takes over the id of the record in which all waited,
    /// so that id is the key.
    fn update(&mut self, newer: impl Iterator<Item = Job>, known_task: &Job) {
        let older = std::mem::take(&mut self.records);
        let newer = newer.filter(|job| is_of_same_array(job, known_task));
        let latest: BTreeMap<u32, Job> =
            older.into_iter().chain(newer).map(|job| (job.slurm_job_id, job)).collect();

        self.records = latest.into_values().collect();
        self.records.sort_by_key(|job| job.id);
    }
}

fn is_of_same_array(job: &Job, known_task: &Job) -> bool {
    let submitted_at = |job: &Job| job.submitted_at.unwrap_or_default().0;
    let seconds_apart = submitted_at(job).abs_diff(submitted_at(known_task));

    job.id.job == known_task.id.job
        && job.user == known_task.user
        && seconds_apart < SAME_ARRAY_SECONDS
}

/// What to tell the viewer when accounting answers with this error.
fn missing_tasks_notice(error: &slurm::Error) -> Option<String> {
    match error {
        slurm::Error::UnknownJob => None,
        slurm::Error::UnknownCall => Some(
            "This system keeps no accounting, so tasks that ended a while ago are missing."
                .to_owned(),
        ),
        error => Some(format!("{error} Tasks that ended a while ago may be missing.")),
    }
}
