//! Which rows of a queue someone wants, and in which order.

use std::cmp::Ordering;

use hpc_portal_shared::{
    job::{Job, JobId, Phase, Row, TaskCounts},
    timestamp::Timestamp,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Brief, Record};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Active,
    Running,
    Waiting,
    Failed,
    Ended,
    All,
}

impl Stage {
    pub const ALL: [Self; 6] =
        [Self::Active, Self::Running, Self::Waiting, Self::Failed, Self::Ended, Self::All];

    /// Whether a row whose job is in this phase belongs to the stage. An array's row has `tasks`.
    pub(super) fn admits(self, phase: Phase, tasks: Option<TaskCounts>) -> bool {
        let tasks = tasks.unwrap_or_default();

        match self {
            Self::Active => phase.is_active(),
            Self::Running => phase == Phase::Running,
            Self::Waiting => phase == Phase::Waiting || tasks.waiting > 0,
            Self::Failed => phase == Phase::Failed || tasks.failed > 0,
            Self::Ended => !phase.is_active(),
            Self::All => true,
        }
    }

    pub fn has_ended_jobs(self) -> bool {
        matches!(self, Self::Failed | Self::Ended | Self::All)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Running jobs, then waiting ones by priority.
    #[default]
    Queue,
    Newest,
    Oldest,
    Gpus,
    Cores,
    User,
    Name,
}

/// What the orders look at, of a job or of its record.
pub(super) struct Sortable<'a> {
    id: JobId,
    phase: Phase,
    priority: Option<u64>,
    submitted_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    brief: Brief<'a>,
}

impl<'a> From<&'a Job> for Sortable<'a> {
    fn from(job: &'a Job) -> Self {
        let Job { id, priority, submitted_at, ended_at, .. } = *job;
        Self { id, phase: job.phase(), priority, submitted_at, ended_at, brief: Brief::of(job) }
    }
}

impl<'a> From<&'a Record> for Sortable<'a> {
    fn from(record: &'a Record) -> Self {
        let Record { id, phase, priority, submitted_at, ended_at, .. } = *record;
        Self { id, phase, priority, submitted_at, ended_at, brief: record.brief() }
    }
}

/// What jobs are sorted by. Those with equal keys stand in the order of their ids.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SortKey {
    Numbers([i64; 3]),
    Text(String),
}

impl Order {
    pub const ALL: [Self; 7] =
        [Self::Queue, Self::Newest, Self::Oldest, Self::Gpus, Self::Cores, Self::User, Self::Name];

    pub(super) fn key(self, job: &Sortable) -> SortKey {
        let highest_first = |number: u64| -i64::try_from(number).unwrap_or(i64::MAX);
        let submitted = job.submitted_at.map_or(0, |time| time.0);

        match self {
            Self::Queue => {
                let ended = job.ended_at.map_or(0, |time| time.0);
                let priority = job.priority.unwrap_or(0);
                SortKey::Numbers([queue_rank(job.phase), -ended, highest_first(priority)])
            }
            Self::Newest => SortKey::Numbers([-submitted, highest_first(job.id.job.into()), 0]),
            Self::Oldest => SortKey::Numbers([submitted, 0, 0]),
            Self::Gpus => SortKey::Numbers([highest_first(job.brief.gpus), 0, 0]),
            Self::Cores => SortKey::Numbers([highest_first(job.brief.cores), 0, 0]),
            Self::User => SortKey::Text(job.brief.user.to_owned()),
            Self::Name => SortKey::Text(job.brief.name.to_lowercase()),
        }
    }

    /// The key, and the id that decides between equal ones.
    pub(super) fn place<'a>(self, job: impl Into<Sortable<'a>>) -> (SortKey, JobId) {
        let job = job.into();
        (self.key(&job), job.id)
    }

    pub fn compare(self, left: &Job, right: &Job) -> Ordering {
        self.place(left).cmp(&self.place(right))
    }
}

/// Puts running jobs first, then waiting ones, then those that have ended.
fn queue_rank(phase: Phase) -> i64 {
    match phase {
        Phase::Running => 0,
        Phase::Waiting => 1,
        Phase::Succeeded | Phase::Cancelled | Phase::Failed => 2,
    }
}

/// The filters and the order for a page of the queue. A filter that is empty admits every row.
#[derive(Debug, Default)]
pub struct Selection {
    /// What to search for, in lower case: part of a name, or a whole id, user or project.
    pub words: String,
    pub user: String,
    pub partition: String,
    pub stage: Stage,
    pub order: Order,
}

impl Selection {
    pub fn admits(&self, row: &Row) -> bool {
        let job = row.job;

        self.stage.admits(job.phase(), row.tasks)
            && (self.user.is_empty() || job.user == self.user)
            && (self.partition.is_empty() || job.partitions().any(|name| name == self.partition))
            && (self.words.is_empty() || self.matches_words(job))
    }

    fn matches_words(&self, job: &Job) -> bool {
        let words = self.words.as_str();

        job.name.to_lowercase().contains(words)
            || job.user == words
            || job.account.as_deref() == Some(words)
            || words.parse() == Ok(job.id.job)
    }

    /// Filters and sorts a few rows. A whole queue has an index for this.
    pub fn apply<'a>(&self, mut rows: Vec<Row<'a>>) -> Vec<Row<'a>> {
        rows.retain(|row| self.admits(row));
        rows.sort_by_cached_key(|row| self.order.place(row.job));
        rows
    }
}
