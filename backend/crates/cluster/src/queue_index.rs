//! Any page of a long queue, under any filter, without looking at the jobs that are not on it.

use std::{borrow::Borrow, collections::HashMap, hash::Hash, ops::Range, sync::Arc};

use fixedbitset::FixedBitSet;
use hpc_portal_shared::{
    job::{self, Job, Row, TaskCounts},
    names::{ProjectName, UserName},
};

use crate::{
    job_set::range_with_number,
    selection::{Order, Selection, Stage},
};

/// A byte that UTF-8 never has, so that no search matches across two names.
const NAME_TERMINATOR: u8 = 0xFF;

/// Positions in `QueueIndex::rows`.
type Positions = Vec<u32>;

pub struct QueueIndex {
    /// The rows in the order of their ids, with each array as one.
    rows: Vec<IndexedRow>,
    orders: [Positions; Order::ALL.len()],
    stages: [FixedBitSet; Stage::ALL.len()],
    partitions: HashMap<String, FixedBitSet>,
    users: HashMap<UserName, Positions>,
    projects: HashMap<ProjectName, Positions>,
    /// The job names that occur, in lower case, each followed by `NAME_TERMINATOR`.
    names: Vec<u8>,
    name_spans: Vec<NameSpan>,
}

struct IndexedRow {
    job: Arc<Job>,
    tasks: Option<Box<TaskCounts>>,
}

impl IndexedRow {
    fn as_row(&self) -> Row<'_> {
        Row { job: &self.job, tasks: self.tasks.as_deref().copied() }
    }
}

/// One of the names in `QueueIndex::names`.
struct NameSpan {
    /// The offset at which the name ends.
    end: usize,
    /// The part of the order by name that holds the rows with this name.
    rows: Range<u32>,
}

impl QueueIndex {
    /// Indexes records that are in the order of their ids.
    pub(super) fn build(records: &[Arc<Job>]) -> Self {
        let rows = fold_arrays(records);

        let mut index = Self {
            orders: Order::ALL.map(|order| sorted_positions(&rows, order)),
            stages: Stage::ALL.map(|_| FixedBitSet::with_capacity(rows.len())),
            rows,
            partitions: HashMap::new(),
            users: HashMap::new(),
            projects: HashMap::new(),
            names: Vec::new(),
            name_spans: Vec::new(),
        };

        index.index_filters();
        index.index_names();
        index
    }

    fn index_filters(&mut self) {
        for (position, row) in self.rows.iter().map(IndexedRow::as_row).enumerate() {
            for stage in Stage::ALL {
                self.stages[stage as usize].set(position, stage.admits(&row));
            }
            for partition in row.job.partitions() {
                get_or_default(&mut self.partitions, partition).grow_and_insert(position);
            }

            get_or_default(&mut self.users, &row.job.user).push(position as u32);
            if let Some(project) = &row.job.account {
                get_or_default(&mut self.projects, project).push(position as u32);
            }
        }
    }

    fn index_names(&mut self) {
        let name_at = |position: u32| &self.rows[position as usize].job.name;
        let by_name = &self.orders[Order::Name as usize];
        let mut start = 0;

        for namesakes in by_name.chunk_by(|left, right| name_at(*left) == name_at(*right)) {
            self.names.extend(name_at(namesakes[0]).to_lowercase().bytes());
            self.names.push(NAME_TERMINATOR);

            let end = start + namesakes.len() as u32;
            self.name_spans.push(NameSpan { end: self.names.len(), rows: start..end });
            start = end;
        }
    }

    /// The rows at `wanted`, and how many there are in all. `newer` rows take the place of those
    /// with their numbers.
    pub fn page<'a>(
        &'a self,
        selection: &Selection,
        newer: Vec<Row<'a>>,
        wanted: Range<usize>,
    ) -> (Vec<Row<'a>>, usize) {
        let mut admitted = self.admitted_by(selection);
        for row in &newer {
            admitted.remove_range(self.rows_with_number(row.job.id.job));
        }

        let newer = selection.apply(newer);
        let total = admitted.count_ones(..) + newer.len();

        let end = wanted.end.min(total);
        if wanted.start >= end {
            return (Vec::new(), total);
        }

        (self.merge(selection.order, &admitted, newer, wanted.start..end), total)
    }

    /// Merges the sorted `newer` rows with the admitted ones, and gives the `wanted` part of the
    /// whole.
    fn merge<'a>(
        &'a self,
        order: Order,
        admitted: &FixedBitSet,
        newer: Vec<Row<'a>>,
        wanted: Range<usize>,
    ) -> Vec<Row<'a>> {
        let mut unread = self.orders[order as usize].as_slice();
        let mut newer = newer.into_iter();
        let mut page = Vec::new();
        let mut rank = 0;

        // Each round takes the indexed rows that come before the next newer row, and then that row.
        while rank < wanted.end {
            let next_newer = newer.next();
            let is_before = |position: &u32| {
                next_newer
                    .is_none_or(|next| order.compare(self.row(*position).job, next.job).is_lt())
            };
            let (before, after) = unread.split_at(unread.partition_point(is_before));
            unread = after;

            let admitted_before =
                before.iter().filter(|position| admitted.contains(**position as usize));
            for &position in admitted_before.take(wanted.end - rank) {
                if rank >= wanted.start {
                    page.push(self.row(position));
                }
                rank += 1;
            }

            if let Some(row) = next_newer
                && wanted.contains(&rank)
            {
                page.push(row);
            }
            rank += 1;
        }
        page
    }

    fn admitted_by(&self, selection: &Selection) -> FixedBitSet {
        let mut admitted = self.stages[selection.stage as usize].clone();

        if !selection.user.is_empty() {
            let of_user = self.users.get(selection.user.as_str());
            admitted.intersect_with(&self.bit_set(of_user));
        }
        if !selection.partition.is_empty() {
            match self.partitions.get(&selection.partition) {
                Some(in_partition) => admitted.intersect_with(in_partition),
                None => admitted.clear(),
            }
        }
        if !selection.words.is_empty() {
            admitted.intersect_with(&self.search(&selection.words));
        }
        admitted
    }

    /// The rows whose user, project or number is `words`, or whose name contains it.
    fn search(&self, words: &str) -> FixedBitSet {
        let mut matches =
            self.bit_set(self.users.get(words).into_iter().chain(self.projects.get(words)));
        if let Ok(number) = words.parse() {
            matches.insert_range(self.rows_with_number(number));
        }

        let by_name = &self.orders[Order::Name as usize];
        let finder = memchr::memmem::Finder::new(words);
        let mut spans = self.name_spans.iter();
        let mut searched = 0;

        while let Some(offset) = finder.find(&self.names[searched..])
            && let Some(span) = spans.find(|span| span.end > searched + offset)
        {
            for &position in &by_name[span.rows.start as usize..span.rows.end as usize] {
                matches.insert(position as usize);
            }
            searched = span.end;
        }
        matches
    }

    fn row(&self, position: u32) -> Row<'_> {
        self.rows[position as usize].as_row()
    }

    fn rows_with_number(&self, number: u32) -> Range<usize> {
        range_with_number(&self.rows, number, |row| row.job.id.job)
    }

    fn bit_set<'a>(&self, lists: impl IntoIterator<Item = &'a Positions>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.rows.len());
        for &position in lists.into_iter().flatten() {
            set.insert(position as usize);
        }
        set
    }
}

/// The rows for records that are in the order of their ids, with each array as one.
fn fold_arrays(records: &[Arc<Job>]) -> Vec<IndexedRow> {
    let mut rows = Vec::new();

    for family in records.chunk_by(|job, next| job.id.job == next.id.job) {
        for row in job::fold(family.iter().map(Arc::as_ref)) {
            let record = family.iter().find(|record| std::ptr::eq(record.as_ref(), row.job));
            if let Some(record) = record {
                rows.push(IndexedRow { job: record.clone(), tasks: row.tasks.map(Box::new) });
            }
        }
    }
    rows
}

fn sorted_positions(rows: &[IndexedRow], order: Order) -> Positions {
    let mut positions: Positions = (0..rows.len() as u32).collect();
    positions.sort_by_cached_key(|position| order.key(&rows[*position as usize].job));
    positions
}

/// The same as `entry(key).or_default()`, which would copy the key for each row.
fn get_or_default<'a, K, V>(map: &'a mut HashMap<K, V>, key: &str) -> &'a mut V
where
    K: Borrow<str> + From<String> + Hash + Eq,
    V: Default,
{
    if !map.contains_key(key) {
        map.insert(key.to_owned().into(), V::default());
    }
    map.get_mut(key).expect("the key is in the map")
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use hpc_portal_shared::{job::JobId, timestamp::Timestamp};

    use super::*;
    use crate::JobSet;

    const PAGE_LENGTH: usize = 10;

    /// A job, or the three tasks of an array.
    fn random_family(random: &mut Rng, number: u32) -> Vec<Job> {
        let user = random.choice(["ann", "bo", "cy"]).unwrap();
        let task_count = random.choice([1, 1, 3]).unwrap();

        let random_task = |task| Job {
            id: JobId { job: number, task: (task_count > 1).then_some(task) },
            slurm_job_id: number + 1000 * task,
            name: random.choice(["Train", "train", "retrain-7", "ÉTÉ", "", "bo"]).unwrap().into(),
            user: user.into(),
            account: random.choice([None, Some("physics".to_owned())]).unwrap(),
            partition: Some(random.choice(["gpu", "cpu", "gpu,cpu"]).unwrap().into()),
            state: random.choice(["RUNNING", "PENDING", "FAILED", "COMPLETED"]).unwrap().into(),
            priority: Some(random.u64(..4)),
            submitted_at: Some(Timestamp(random.i64(0..5))),
            cores: random.u64(..4),
            gpus: random.u64(..3),
            ..Job::default()
        };
        (0..task_count).map(random_task).collect()
    }

    fn random_jobs(random: &mut Rng, numbers: impl Iterator<Item = u32>) -> Vec<Job> {
        numbers.flat_map(|number| random_family(random, number)).collect()
    }

    fn random_selection(random: &mut Rng) -> Selection {
        let searches = ["", "", "", "train", "7", "été", "bo", "physics", "nt"];

        Selection {
            words: random.choice(searches).unwrap().into(),
            user: random.choice(["", "", "", "ann", "nobody"]).unwrap().into(),
            partition: random.choice(["", "", "", "cpu", "none"]).unwrap().into(),
            stage: random.choice(Stage::ALL).unwrap(),
            order: random.choice(Order::ALL).unwrap(),
        }
    }

    fn comparable<'a>(
        rows: impl IntoIterator<Item = Row<'a>>,
    ) -> Vec<(&'a Job, Option<TaskCounts>)> {
        rows.into_iter().map(|row| (row.job, row.tasks)).collect()
    }

    #[test]
    fn every_page_is_the_one_that_filtering_and_sorting_all_rows_gives() {
        let random = &mut Rng::with_seed(8);

        for _ in 0..1500 {
            let listed_numbers = 1..random.u32(..150);
            let listed = random_jobs(random, listed_numbers);
            let newer_numbers = (3..160).step_by(random.usize(5..200));
            let newer = random_jobs(random, newer_numbers);
            let selection = random_selection(random);
            let skip = random.usize(..4) * PAGE_LENGTH;

            let set: JobSet = listed.iter().cloned().map(Arc::new).collect();
            let (page, total) =
                set.index().page(&selection, job::fold(&newer), skip..skip + PAGE_LENGTH);

            let is_replaced = |job: &Job| newer.iter().any(|other| other.id.job == job.id.job);
            let unchanged = listed.iter().filter(|job| !is_replaced(job));
            let all_rows = selection.apply(job::fold(unchanged.chain(&newer)));
            assert_eq!(total, all_rows.len(), "{selection:?}");

            let expected_page = all_rows.into_iter().skip(skip).take(PAGE_LENGTH);
            assert_eq!(comparable(page), comparable(expected_page), "{selection:?}");
        }
    }
}
