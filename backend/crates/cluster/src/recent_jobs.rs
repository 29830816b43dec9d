//! Jobs read one by one since the last poll began. They are newer than the snapshot, so a job that
//! was just submitted or cancelled shows at once.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use hpc_portal_shared::job::{Job, JobId};

use crate::{Cluster, Record};

#[derive(Default)]
pub(super) struct RecentJobs(Mutex<BTreeMap<JobId, RecentJob>>);

struct RecentJob {
    read_at: Instant,
    job: Arc<Record>,
}

impl RecentJobs {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<JobId, RecentJob>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn jobs(&self) -> BTreeMap<JobId, Arc<Record>> {
        self.lock().iter().map(|(id, recent)| (*id, recent.job.clone())).collect()
    }

    /// Forgets the jobs that were read before a poll began, except those on which it `is_behind`.
    pub fn forget_before(&self, poll_began: Instant, is_behind: impl Fn(&Record) -> bool) {
        self.lock().retain(|_, recent| recent.read_at > poll_began || is_behind(&recent.job));
    }
}

impl Cluster {
    /// Shows this record of a job in place of the snapshot's, until a poll has caught up with it.
    pub fn note(&self, job: &Job) {
        let mut recent_jobs = self.recent_jobs.lock();
        let recent = RecentJob { read_at: Instant::now(), job: Arc::new(Record::new(job)) };
        recent_jobs.insert(job.id, recent);
    }
}
