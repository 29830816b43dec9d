//! The controller's jobs at one moment, arranged so that no page has to go through them all.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

use hpc_portal_shared::job::Job;

use crate::queue_index::QueueIndex;

#[derive(Default)]
pub struct JobSet {
    /// In the order of their ids. Polls share the records that have not changed.
    records: Vec<Arc<Job>>,
    by_user: HashMap<String, Vec<u32>>,
    /// Each record's `slurm_job_id` and place, in order.
    by_slurm_id: Vec<(u32, u32)>,
    active_tasks: u64,
    index: OnceLock<QueueIndex>,
}

impl FromIterator<Arc<Job>> for JobSet {
    fn from_iter<I: IntoIterator<Item = Arc<Job>>>(jobs: I) -> Self {
        let mut records: Vec<Arc<Job>> = jobs.into_iter().collect();
        records.sort_by_cached_key(|job| (job.id, job.slurm_job_id));
        let mut set = Self::default();
        for (place, job) in (0..).zip(&records) {
            match set.by_user.get_mut(&job.user) {
                Some(places) => places.push(place),
                None => drop(set.by_user.insert(job.user.clone(), vec![place])),
            }
            set.by_slurm_id.push((job.slurm_job_id, place));
            set.active_tasks += if job.is_active() { job.task_count() } else { 0 };
        }
        set.by_slurm_id.sort_unstable();
        Self { records, ..set }
    }
}

impl JobSet {
    pub fn records(&self) -> &[Arc<Job>] {
        &self.records
    }

    pub fn iter(&self) -> impl Iterator<Item = &Job> + Clone {
        self.records.iter().map(Arc::as_ref)
    }

    pub fn of_user(&self, user: &str) -> impl Iterator<Item = &Job> + Clone + use<'_> {
        let places = self.by_user.get(user).into_iter().flatten();
        places.map(|place| self.records[*place as usize].as_ref())
    }

    /// A job, or all the records of an array.
    pub fn family(&self, number: u32) -> impl Iterator<Item = &Job> + Clone {
        self.records[numbered(&self.records, number, |job| job.id.job)].iter().map(Arc::as_ref)
    }

    pub fn with_slurm_id(&self, number: u32) -> Option<&Arc<Job>> {
        let found = self.by_slurm_id.binary_search_by_key(&number, |(own, _)| *own).ok()?;
        Some(&self.records[self.by_slurm_id[found].1 as usize])
    }

    pub fn active_tasks(&self) -> u64 {
        self.active_tasks
    }

    /// The poller makes it before it publishes the set.
    pub fn index(&self) -> &QueueIndex {
        self.index.get_or_init(|| QueueIndex::of(&self.records))
    }
}

/// The places of the items that have this number, in a list that is sorted by it.
pub(super) fn numbered<T>(items: &[T], number: u32, of: impl Fn(&T) -> u32) -> Range<usize> {
    let start = items.partition_point(|item| of(item) < number);
    start..start + items[start..].iter().take_while(|item| of(item) == number).count()
}
