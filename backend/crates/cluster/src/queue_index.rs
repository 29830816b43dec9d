//! Any page of a long queue, under any filter, without looking at the jobs that are not on it.

use std::{collections::HashMap, ops::Range, sync::Arc};

use fixedbitset::FixedBitSet;
use hpc_portal_shared::{
    job,
    job::{Job, Row, TaskCounts},
};

use crate::{
    job_set::numbered,
    selection::{Order, Selection, Stage},
};

/// Places in `QueueIndex::rows`.
type Places = Vec<u32>;

pub struct QueueIndex {
    /// In the order of their ids, with each array as one.
    rows: Vec<(Arc<Job>, Option<Box<TaskCounts>>)>,
    orders: [Places; Order::ALL.len()],
    stages: [FixedBitSet; Stage::ALL.len()],
    partitions: HashMap<String, FixedBitSet>,
    users: HashMap<String, Places>,
    accounts: HashMap<String, Places>,
    /// The names that occur, in lower case, each followed by a byte that UTF-8 never has.
    names: Vec<u8>,
    /// Where each of those ends, and its rows' part of the order by name.
    name_ends: Vec<(usize, Range<u32>)>,
}

fn entry<'a, T: Default>(all: &'a mut HashMap<String, T>, key: &str) -> Option<&'a mut T> {
    // `HashMap::entry` would copy the key for each row.
    if !all.contains_key(key) {
        all.insert(key.to_owned(), T::default());
    }
    all.get_mut(key)
}

impl QueueIndex {
    /// `records` are in the order of their ids.
    pub(super) fn of(records: &[Arc<Job>]) -> Self {
        let mut rows: Vec<(Arc<Job>, Option<Box<TaskCounts>>)> = Vec::new();
        for family in records.chunk_by(|one, next| one.id.job == next.id.job) {
            rows.extend(job::fold(family.iter().map(Arc::as_ref)).into_iter().filter_map(|row| {
                let record = family.iter().find(|it| std::ptr::eq(it.as_ref(), row.job))?;
                Some((record.clone(), row.tasks.map(Box::new)))
            }));
        }
        let sorted = |order: Order| {
            let mut places: Places = (0..rows.len() as u32).collect();
            places.sort_by_cached_key(|place| order.key(&rows[*place as usize].0));
            places
        };
        let mut index = Self {
            orders: Order::ALL.map(sorted),
            stages: Stage::ALL.map(|_| FixedBitSet::with_capacity(rows.len())),
            rows,
            partitions: HashMap::new(),
            users: HashMap::new(),
            accounts: HashMap::new(),
            names: Vec::new(),
            name_ends: Vec::new(),
        };
        index.file_rows();
        index.list_names();
        index
    }

    fn file_rows(&mut self) {
        for (place, (job, tasks)) in self.rows.iter().enumerate() {
            let row = Row { job, tasks: tasks.as_deref().copied() };
            for stage in Stage::ALL {
                self.stages[stage as usize].set(place, stage.admits(&row));
            }
            for name in job.partitions() {
                entry(&mut self.partitions, name)
                    .into_iter()
                    .for_each(|it| it.grow_and_insert(place));
            }
            let account = job.account.as_ref().and_then(|name| entry(&mut self.accounts, name));
            for places in entry(&mut self.users, &job.user).into_iter().chain(account) {
                places.push(place as u32);
            }
        }
    }

    fn list_names(&mut self) {
        let name = |place: &u32| &self.rows[*place as usize].0.name;
        let mut start = 0;
        for same in self.orders[Order::Name as usize].chunk_by(|one, next| name(one) == name(next))
        {
            self.names.extend(name(&same[0]).to_lowercase().bytes().chain([0xFF]));
            self.name_ends.push((self.names.len(), start..start + same.len() as u32));
            start += same.len() as u32;
        }
    }

    fn row(&self, place: u32) -> Row<'_> {
        let (job, tasks) = &self.rows[place as usize];
        Row { job, tasks: tasks.as_deref().copied() }
    }

    fn numbered(&self, number: u32) -> Range<usize> {
        numbered(&self.rows, number, |(job, _)| job.id.job)
    }

    fn set_of<'a>(&self, places: impl IntoIterator<Item = &'a Places>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.rows.len());
        places.into_iter().flatten().for_each(|place| set.insert(*place as usize));
        set
    }

    fn matching(&self, words: &str) -> FixedBitSet {
        let mut set =
            self.set_of(self.users.get(words).into_iter().chain(self.accounts.get(words)));
        words.parse().into_iter().for_each(|number| set.insert_range(self.numbered(number)));
        let finder = memchr::memmem::Finder::new(words);
        let mut ends = self.name_ends.iter();
        let mut from = 0;
        while let Some(found) = finder.find(&self.names[from..])
            && let Some((end, part)) = ends.find(|(end, _)| *end > from + found)
        {
            let places = &self.orders[Order::Name as usize][part.start as usize..part.end as usize];
            places.iter().for_each(|place| set.insert(*place as usize));
            from = *end;
        }
        set
    }

    fn admitted(&self, selection: &Selection) -> FixedBitSet {
        let mut set = self.stages[selection.stage as usize].clone();
        if !selection.user.is_empty() {
            set.intersect_with(&self.set_of(self.users.get(&selection.user)));
        }
        if !selection.partition.is_empty() {
            set.intersect_with(
                self.partitions.get(&selection.partition).unwrap_or(&FixedBitSet::new()),
            );
        }
        if !selection.words.is_empty() {
            set.intersect_with(&self.matching(&selection.words));
        }
        set
    }

    /// The rows at `wanted`, and how many there are in all. `newer` rows take the place of those
    /// with their numbers.
    pub fn page<'a>(
        &'a self,
        selection: &Selection,
        newer: Vec<Row<'a>>,
        wanted: Range<usize>,
    ) -> (Vec<Row<'a>>, usize) {
        let mut admitted = self.admitted(selection);
        let order = &self.orders[selection.order as usize];
        newer.iter().for_each(|row| admitted.remove_range(self.numbered(row.job.id.job)));
        let newer = selection.apply(newer);
        let total = admitted.count_ones(..) + newer.len();

        let mut page = Vec::new();
        let mut seen = 0;
        let mut unread = order.as_slice();
        let last = wanted.end.min(total);
        let mut newer = newer.into_iter();
        while seen < last && wanted.start < last {
            let next = newer.next();
            let is_before = |place: &u32| {
                next.is_none_or(|next| {
                    selection.order.compare(self.row(*place).job, next.job).is_lt()
                })
            };
            let before = unread.split_off(..unread.partition_point(is_before)).unwrap_or_default();
            for place in
                before.iter().filter(|it| admitted.contains(**it as usize)).take(last - seen)
            {
                page.extend((seen >= wanted.start).then(|| self.row(*place)));
                seen += 1;
            }
            page.extend(next.filter(|_| wanted.contains(&seen)));
            seen += 1;
        }
        (page, total)
    }
}

#[cfg(test)]
mod tests {
    use hpc_portal_shared::{job::JobId, timestamp::Timestamp};

    use super::{super::JobSet, *};

    fn any_family(random: &mut fastrand::Rng, number: u32) -> Vec<Job> {
        let user = random.choice(["ann", "bo", "cy"]).unwrap();
        let tasks = random.choice([1, 1, 3]).unwrap();
        let task = |task| Job {
            id: JobId { job: number, task: (tasks > 1).then_some(task) },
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
        (0..tasks).map(task).collect()
    }

    #[test]
    fn every_page_is_the_one_that_filtering_and_sorting_all_rows_gives() {
        let random = &mut fastrand::Rng::with_seed(8);
        for _ in 0..1500 {
            let listed: Vec<Job> =
                (1..random.u32(..150)).flat_map(|it| any_family(random, it)).collect();
            let step = random.usize(5..200);
            let newer: Vec<Job> =
                (3..160).step_by(step).flat_map(|it| any_family(random, it)).collect();
            let selection = Selection {
                words: random
                    .choice(["", "", "", "train", "7", "été", "bo", "physics", "nt"])
                    .unwrap()
                    .into(),
                user: random.choice(["", "", "", "ann", "nobody"]).unwrap().into(),
                partition: random.choice(["", "", "", "cpu", "none"]).unwrap().into(),
                stage: random.choice(Stage::ALL).unwrap(),
                order: random.choice(Order::ALL).unwrap(),
            };
            let kept = listed.iter().filter(|job| newer.iter().all(|it| it.id.job != job.id.job));
            let all = selection.apply(job::fold(kept.chain(&newer)));
            let (set, skip): (JobSet, _) =
                (listed.iter().cloned().map(Arc::new).collect(), random.usize(..4) * 10);
            let (page, total) = set.index().page(&selection, job::fold(&newer), skip..skip + 10);
            let plain = |row: &Row| (row.job.clone(), row.tasks);
            assert_eq!(
                (page.iter().map(plain).collect::<Vec<_>>(), total),
                (all.iter().skip(skip).take(10).map(plain).collect(), all.len()),
                "{selection:?}"
            );
        }
    }
}
