//! Any page of a long queue, under any filter, without looking at the jobs that are not on it.

use std::{borrow::Borrow, collections::HashMap, hash::Hash, ops::Range, sync::Arc};

use fixedbitset::FixedBitSet;
use hpc_portal_shared::{
    job::{self, Job, JobId, Row, TaskCounts},
    names::{ProjectName, UserName},
};

use crate::{
    Record, Unpack,
    job_set::range_with_number,
    name_index::NameIndex,
    selection::{Order, Selection, Stage},
};

/// So few rows are sorted sooner than they are found among all.
const MAX_SORTED_ROWS: usize = 500;

const POSITIONS_PER_COUNT: usize = 128;

/// Positions in `QueueIndex::rows`.
type Positions = Vec<u32>;

pub struct QueueIndex {
    /// The rows in the order of their ids, with each array as one.
    rows: Vec<IndexedRow>,
    orders: [Positions; Order::ALL.len()],
    /// Where each row stands in each order.
    ranks: [Vec<u32>; Order::ALL.len()],
    stages: [FixedBitSet; Stage::ALL.len()],
    partitions: HashMap<String, FixedBitSet>,
    users: HashMap<UserName, Positions>,
    projects: HashMap<ProjectName, Positions>,
    names: NameIndex,
}

struct IndexedRow {
    job: Arc<Record>,
    tasks: Option<Box<TaskCounts>>,
}

impl IndexedRow {
    fn tasks(&self) -> Option<TaskCounts> {
        self.tasks.as_deref().copied()
    }
}

/// A row that is on a page.
enum Picked<'a> {
    Indexed(&'a IndexedRow),
    Newer(Row<'a>),
}

impl Picked<'_> {
    fn record(&self) -> Option<&Record> {
        match self {
            Self::Indexed(row) => Some(&row.job),
            Self::Newer(_) => None,
        }
    }

    fn into_page_row(self, unpack: Unpack) -> PageRow {
        match self {
            Self::Indexed(row) => PageRow { job: unpack(&row.job), tasks: row.tasks() },
            Self::Newer(row) => row.into(),
        }
    }
}

/// A `Row` that owns its job.
#[derive(Debug, PartialEq)]
pub struct PageRow {
    pub job: Job,
    pub tasks: Option<TaskCounts>,
}

impl PageRow {
    /// The job's id, or that of the whole array.
    pub fn id(&self) -> JobId {
        Row { job: &self.job, tasks: self.tasks }.id()
    }
}

impl From<Row<'_>> for PageRow {
    fn from(row: Row) -> Self {
        Self { job: row.job.clone(), tasks: row.tasks }
    }
}

impl QueueIndex {
    /// Indexes records that are in the order of their ids.
    pub(super) fn build(records: &[Arc<Record>]) -> Self {
        let rows = fold_arrays(records);

        let orders = Order::ALL.map(|order| sorted_positions(&rows, order));

        let by_name = orders[Order::Name as usize].iter();
        let names = NameIndex::build(by_name.map(|at| rows[*at as usize].job.brief().name));

        let mut index = Self {
            ranks: orders.each_ref().map(|positions| ranks_in(positions)),
            orders,
            stages: Stage::ALL.map(|_| FixedBitSet::with_capacity(rows.len())),
            rows,
            partitions: HashMap::new(),
            users: HashMap::new(),
            projects: HashMap::new(),
            names,
        };

        index.index_filters();
        index
    }

    fn index_filters(&mut self) {
        for (position, row) in self.rows.iter().enumerate() {
            let brief = row.job.brief();

            for stage in Stage::ALL {
                self.stages[stage as usize].set(position, stage.admits(row.job.phase, row.tasks()));
            }
            for partition in brief.partitions() {
                get_or_default(&mut self.partitions, partition).grow_and_insert(position);
            }

            get_or_default(&mut self.users, brief.user).push(position as u32);
            if let Some(project) = brief.account {
                get_or_default(&mut self.projects, project).push(position as u32);
            }
        }
    }

    /// The rows at `wanted`, and how many there are in all. `newer` rows take the place of those
    /// with their numbers.
    pub fn page(
        &self,
        selection: &Selection,
        newer: Vec<Row>,
        wanted: Range<usize>,
        unpack: Unpack,
    ) -> (Vec<PageRow>, usize) {
        let mut admitted = self.admitted_by(selection);
        for row in &newer {
            admitted.remove_range(self.rows_with_number(row.job.id.job));
        }

        let newer = selection.apply(newer);
        let admitted_count = admitted.count_ones(..);
        let total = admitted_count + newer.len();

        let end = wanted.end.min(total);
        if wanted.start >= end {
            return (Vec::new(), total);
        }

        let order = selection.order;
        let ordered = if admitted_count <= MAX_SORTED_ROWS {
            &self.sort(&admitted, order)
        } else {
            &self.orders[order as usize]
        };
        let picked = self.merge(order, ordered, &admitted, newer, wanted.start..end);

        Record::prefetch(picked.iter().filter_map(Picked::record));
        (picked.into_iter().map(|row| row.into_page_row(unpack)).collect(), total)
    }

    fn sort(&self, rows: &FixedBitSet, order: Order) -> Positions {
        let ranks = &self.ranks[order as usize];
        let mut ranks: Vec<u32> = rows.ones().map(|position| ranks[position]).collect();
        ranks.sort_unstable();

        ranks.into_iter().map(|rank| self.orders[order as usize][rank as usize]).collect()
    }

    /// Merges the sorted `newer` rows with the admitted ones among `ordered`, and gives the
    /// `wanted` part of the whole.
    fn merge<'a>(
        &'a self,
        order: Order,
        ordered: &[u32],
        admitted: &FixedBitSet,
        newer: Vec<Row<'a>>,
        wanted: Range<usize>,
    ) -> Vec<Picked<'a>> {
        let mut unread = ordered;
        let mut newer = newer.into_iter();
        let mut page = Vec::with_capacity(wanted.len());
        let mut rank = 0;

        // Each round takes the indexed rows that come before the next newer row, and then that row.
        while rank < wanted.end {
            let next_newer = newer.next();
            let next_place = next_newer.map(|row| order.place(row.job));
            let is_before = |position: &u32| {
                let job = self.rows[*position as usize].job.as_ref();
                next_place.as_ref().is_none_or(|next| order.place(job) < *next)
            };
            let (before, after) = unread.split_at(unread.partition_point(is_before));
            unread = after;

            let positions = pick(before, admitted, &mut rank, &wanted).into_iter();
            page.extend(positions.map(|position| Picked::Indexed(&self.rows[position as usize])));

            if let Some(row) = next_newer
                && wanted.contains(&rank)
            {
                page.push(Picked::Newer(row));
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
        for places in self.names.find(words) {
            for &position in &by_name[places.start as usize..places.end as usize] {
                matches.insert(position as usize);
            }
        }
        matches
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

/// Gives each admitted position the next rank, and returns those whose ranks are wanted.
fn pick(
    positions: &[u32],
    admitted: &FixedBitSet,
    next_rank: &mut usize,
    wanted: &Range<usize>,
) -> Positions {
    let is_admitted = |position: &&u32| admitted.contains(**position as usize);
    let mut picked = Positions::new();

    for chunk in positions.chunks(POSITIONS_PER_COUNT) {
        // Counting takes no branch, and so is several times as fast as picking.
        let count = chunk.iter().filter(is_admitted).count();

        if *next_rank + count > wanted.start {
            let ranked = (*next_rank..).zip(chunk.iter().filter(is_admitted));
            picked.extend(ranked.filter(|(rank, _)| wanted.contains(rank)).map(|(_, at)| *at));
        }

        *next_rank += count;
        if *next_rank >= wanted.end {
            break;
        }
    }
    picked
}

/// The rows for records that are in the order of their ids, with each array as one.
fn fold_arrays(records: &[Arc<Record>]) -> Vec<IndexedRow> {
    let mut rows = Vec::new();

    for family in records.chunk_by(|job, next| job.id.job == next.id.job) {
        if let [record] = family
            && !record.is_of_array()
        {
            rows.push(IndexedRow { job: record.clone(), tasks: None });
            continue;
        }

        let jobs: Vec<Job> = family.iter().map(|record| record.unpack()).collect();
        for row in job::fold(&jobs) {
            if let Some(index) = jobs.iter().position(|job| std::ptr::eq(job, row.job)) {
                rows.push(IndexedRow {
                    job: family[index].clone(),
                    tasks: row.tasks.map(Box::new),
                });
            }
        }
    }
    rows
}

fn sorted_positions(rows: &[IndexedRow], order: Order) -> Positions {
    let mut positions: Positions = (0..rows.len() as u32).collect();
    positions
        .sort_by_cached_key(|position| order.key(&rows[*position as usize].job.as_ref().into()));
    positions
}

/// For each row, where it stands among the positions.
fn ranks_in(positions: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; positions.len()];

    for (rank, &position) in (0..).zip(positions) {
        ranks[position as usize] = rank;
    }
    ranks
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
    use hpc_portal_shared::timestamp::Timestamp;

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
        let searches = ["", "", "", "train", "7", "été", "bo", "physics", "nt", "t", "re"];

        Selection {
            words: random.choice(searches).unwrap().into(),
            user: random.choice(["", "", "", "ann", "nobody"]).unwrap().into(),
            partition: random.choice(["", "", "", "cpu", "none"]).unwrap().into(),
            stage: random.choice(Stage::ALL).unwrap(),
            order: random.choice(Order::ALL).unwrap(),
        }
    }

    #[test]
    fn every_page_is_the_one_that_filtering_and_sorting_all_rows_gives() {
        let random = &mut Rng::with_seed(8);

        for round in 0..1500 {
            let has_too_many_to_sort = round % 20 == 0;
            let listed_numbers = 1..if has_too_many_to_sort { 999 } else { random.u32(..150) };
            let listed = random_jobs(random, listed_numbers);
            let newer_numbers = (3..160).step_by(random.usize(5..200));
            let newer = random_jobs(random, newer_numbers);
            let selection = random_selection(random);
            let skip = random.usize(..4) * PAGE_LENGTH;

            let set: JobSet = listed.iter().map(Record::new).map(Arc::new).collect();
            let (page, total) = set.index().page(
                &selection,
                job::fold(&newer),
                skip..skip + PAGE_LENGTH,
                Record::unpack,
            );

            let is_replaced = |job: &Job| newer.iter().any(|other| other.id.job == job.id.job);
            let unchanged = listed.iter().filter(|job| !is_replaced(job));
            let all_rows = selection.apply(job::fold(unchanged.chain(&newer)));
            assert_eq!(total, all_rows.len(), "{selection:?}");

            let expected_page = all_rows.into_iter().skip(skip).take(PAGE_LENGTH);
            assert_eq!(page, Vec::from_iter(expected_page.map(PageRow::from)), "{selection:?}");
        }
    }
}
