//! The controller's jobs at one moment, arranged so that no page has to go through them all.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

use hpc_portal_shared::{job::Phase, names::UserName};

use crate::{Record, queue_index::QueueIndex};

#[derive(Default)]
pub struct JobSet {
    /// The records, in the order of their ids. Polls share those that have not changed.
    records: Vec<Arc<Record>>,
    /// The positions of each user's records.
    by_user: HashMap<UserName, Vec<u32>>,
    /// Each record's `slurm_job_id` and position, in order.
    by_slurm_id: Vec<(u32, u32)>,
    active_tasks: u64,
    /// How many jobs wait for room, by their lists of partitions, such as `gpu,cpu`.
    waiting_for_room: HashMap<String, u64>,
    index: OnceLock<QueueIndex>,
}

impl FromIterator<Arc<Record>> for JobSet {
    fn from_iter<I: IntoIterator<Item = Arc<Record>>>(jobs: I) -> Self {
        let mut records: Vec<Arc<Record>> = jobs.into_iter().collect();
        records.sort_by_cached_key(|job| (job.id, job.slurm_job_id));

        let mut set = Self::default();
        for (position, job) in (0..).zip(&records) {
            let brief = job.brief();

            if let Some(positions) = set.by_user.get_mut(brief.user) {
                positions.push(position);
            } else {
                set.by_user.insert(UserName::new(brief.user), vec![position]);
            }

            set.by_slurm_id.push((job.slurm_job_id, position));
            if job.is_active() {
                set.active_tasks += job.task_count();
            }
            if job.phase == Phase::Waiting
                && matches!(brief.reason, Some("Resources" | "Priority"))
                && let Some(partitions) = brief.partition
            {
                *set.waiting_for_room.entry(partitions.to_owned()).or_default() += 1;
            }
        }

        set.by_slurm_id.sort_unstable();
        Self { records, ..set }
    }
}

impl JobSet {
    pub fn records(&self) -> &[Arc<Record>] {
        &self.records
    }

    pub fn iter(&self) -> impl Iterator<Item = &Record> + Clone {
        self.records.iter().map(Arc::as_ref)
    }

    pub fn of_user(&self, user: &UserName) -> impl Iterator<Item = &Record> + Clone + use<'_> {
        let positions = self.by_user.get(user.as_str()).into_iter().flatten();
        positions.map(|position| self.records[*position as usize].as_ref())
    }

    /// The record of a job, or all the records of an array.
    pub fn family(&self, number: u32) -> impl Iterator<Item = &Record> + Clone {
        let range = range_with_number(&self.records, number, |job| job.id.job);
        self.records[range].iter().map(Arc::as_ref)
    }

    pub fn with_slurm_id(&self, number: u32) -> Option<&Arc<Record>> {
        let index =
            self.by_slurm_id.binary_search_by_key(&number, |(slurm_id, _)| *slurm_id).ok()?;
        let (_, position) = self.by_slurm_id[index];

        Some(&self.records[position as usize])
    }

    pub fn active_tasks(&self) -> u64 {
        self.active_tasks
    }

    /// How many jobs wait for room in any of the partitions.
    pub fn waiting_for_room_in(&self, partitions: &[&str]) -> u64 {
        let counts = self.waiting_for_room.iter();
        let competing =
            counts.filter(|(names, _)| names.split(',').any(|name| partitions.contains(&name)));

        competing.map(|(_, count)| count).sum()
    }

    /// The index for pages of the queue. The poller builds it before it publishes the set.
    pub fn index(&self) -> &QueueIndex {
        self.index.get_or_init(|| QueueIndex::build(&self.records))
    }
}

/// The positions of the items that have this number, in a list that is sorted by it.
pub(super) fn range_with_number<T>(
    items: &[T],
    number: u32,
    number_of: impl Fn(&T) -> u32,
) -> Range<usize> {
    let start = items.partition_point(|item| number_of(item) < number);
    let count = items[start..].iter().take_while(|item| number_of(item) == number).count();

    start..start + count
}
