//! An array's many records as one row.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};

use super::{Job, JobId, Phase, array::Tasks};
use crate::words;

/// The highest `MaxArraySize` that Slurm takes.
const MAX_TASKS: usize = 4_000_001;

/// The record that speaks for an array is one in the earliest of these phases.
const PHASE_ORDER: [Phase; 5] =
    [Phase::Running, Phase::Waiting, Phase::Failed, Phase::Cancelled, Phase::Succeeded];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TaskCounts {
    pub running: u64,
    pub waiting: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub completed: u64,
}

impl TaskCounts {
    fn add(&mut self, job: &Job, count: u64) {
        let counter = match job.phase() {
            Phase::Running => &mut self.running,
            Phase::Waiting => &mut self.waiting,
            Phase::Failed => &mut self.failed,
            Phase::Cancelled => &mut self.cancelled,
            Phase::Succeeded => &mut self.completed,
        };
        *counter += count;
    }

    /// The counts in words, such as `20 tasks: 2 running, 18 waiting`.
    pub fn in_words(self) -> String {
        let counts = [
            (self.running, "running"),
            (self.waiting, "waiting"),
            (self.failed, "failed"),
            (self.cancelled, "cancelled"),
            (self.completed, "completed"),
        ];

        let parts: Vec<String> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!("{} {word}", words::grouped(*count)))
            .collect();
        let total: u64 = counts.iter().map(|(count, _)| count).sum();
        format!("{}: {}", words::count(total, "task"), parts.join(", "))
    }
}

/// A job, or the record that speaks for an array.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub job: &'a Job,
    pub tasks: Option<TaskCounts>,
}

impl Row<'_> {
    pub fn id(&self) -> JobId {
        if self.tasks.is_some() { self.job.id.job.into() } else { self.job.id }
    }
}

impl Job {
    /// The tasks that wait together in this record.
    pub fn waiting_tasks(&self) -> Option<Tasks> {
        Tasks::reported(self.array_tasks.as_deref()?)
    }

    /// Whether more tasks wait in this record than it names.
    pub fn has_cut_task_list(&self) -> bool {
        self.array_tasks.as_deref().is_some_and(super::array::is_cut)
    }

    /// How many jobs this record stands for.
    pub fn task_count(&self) -> u64 {
        self.waiting_tasks().map_or(1, |tasks| tasks.count())
    }
}

/// Makes a row of each job and of each array. Ids are used again, so only records of one user are
/// put together.
pub fn fold<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    let mut arrays: BTreeMap<(u32, &str), Vec<&Job>> = BTreeMap::new();

    for job in jobs {
        if job.is_of_array() {
            arrays.entry((job.id.job, &job.user)).or_default().push(job);
        } else {
            rows.push(Row { job, tasks: None });
        }
    }

    rows.extend(arrays.values().filter_map(|records| array_row(records)));
    rows
}

fn array_row<'a>(records: &[&'a Job]) -> Option<Row<'a>> {
    let job = records.iter().copied().min_by_key(|job| {
        let rank = PHASE_ORDER.iter().position(|phase| *phase == job.phase());
        (rank, Reverse(job.ended_at))
    })?;

    Some(Row { job, tasks: Some(count_tasks(records)) })
}

/// Counts each task of an array once. A list of waiting tasks can be old, and still hold some that
/// have a record of their own by now.
fn count_tasks(records: &[&Job]) -> TaskCounts {
    let mut counts = TaskCounts::default();

    for job in records {
        let counted_elsewhere = job.waiting_tasks().map_or(0, |listed| {
            let with_own_record = records.iter().filter_map(|other| other.id.task);
            with_own_record.filter(|task| listed.contains(*task)).count() as u64
        });
        counts.add(job, job.task_count().saturating_sub(counted_elsewhere));
    }
    counts
}

/// The indices of one array's tasks, in order, under the phase that each is in.
pub fn tasks_by_phase(records: &[Job]) -> BTreeMap<Phase, Vec<u32>> {
    // A task's own record wins over a list that still holds it.
    let mut phases: BTreeMap<u32, Phase> = BTreeMap::new();
    for job in records {
        if let Some(tasks) = job.waiting_tasks() {
            phases.extend(tasks.iter().take(MAX_TASKS).map(|task| (task, job.phase())));
        }
    }
    phases.extend(records.iter().filter_map(|job| Some((job.id.task?, job.phase()))));

    let mut by_phase: BTreeMap<Phase, Vec<u32>> = BTreeMap::new();
    for (task, phase) in phases {
        by_phase.entry(phase).or_default().push(task);
    }
    by_phase
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_is_one_row_with_every_task_counted() {
        let job = |id: &str, user: &str, state: &str, tasks: Option<&str>| Job {
            id: id.parse().unwrap(),
            user: user.to_owned(),
            state: state.to_owned(),
            array_tasks: tasks.map(str::to_owned),
            ..Job::default()
        };
        let jobs = [
            job("77", "alice", "PENDING", Some("1-9,20-29%2")),
            job("77_0", "alice", "FAILED", None),
            job("77_1", "alice", "RUNNING", None),
            job("77_1", "bob", "COMPLETED", None),
        ];

        let rows: Vec<_> = fold(&jobs)
            .iter()
            .map(|row| format!("{} {} {}", row.id(), row.job.state, row.tasks.unwrap().in_words()))
            .collect();

        assert_eq!(
            rows,
            [
                "77 RUNNING 20 tasks: 1 running, 18 waiting, 1 failed",
                "77 COMPLETED 1 task: 1 completed"
            ]
        );
    }
}
