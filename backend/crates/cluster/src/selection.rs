//! Which rows of a queue someone wants, and in which order.

use std::cmp::Ordering;

use hpc_portal_shared::job::{Job, Phase, Row};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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

    pub(super) fn admits(self, Row { job, tasks }: &Row) -> bool {
        let tasks = tasks.unwrap_or_default();
        match self {
            Self::Active => job.is_active(),
            Self::Running => job.phase() == Phase::Running,
            Self::Waiting => job.phase() == Phase::Waiting || tasks.waiting > 0,
            Self::Failed => job.phase() == Phase::Failed || tasks.failed > 0,
            Self::Ended => !job.is_active(),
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

/// Jobs with equal keys stand in the order of their ids.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Numbers([i64; 3]),
    Text(String),
}

impl Order {
    pub const ALL: [Self; 7] =
        [Self::Queue, Self::Newest, Self::Oldest, Self::Gpus, Self::Cores, Self::User, Self::Name];

    pub(super) fn key(self, job: &Job) -> Key {
        let highest_first = |number: u64| -i64::try_from(number).unwrap_or(i64::MAX);
        let submitted = job.submitted_at.map_or(0, |time| time.0);
        Key::Numbers(match self {
            Self::Queue => [
                if job.is_active() { (job.phase() == Phase::Waiting).into() } else { 2 },
                -job.ended_at.map_or(0, |time| time.0),
                highest_first(job.priority.unwrap_or(0)),
            ],
            Self::Newest => [-submitted, highest_first(job.id.job.into()), 0],
            Self::Oldest => [submitted, 0, 0],
            Self::Gpus => [highest_first(job.gpus), 0, 0],
            Self::Cores => [highest_first(job.cores), 0, 0],
            Self::User => return Key::Text(job.user.clone()),
            Self::Name => return Key::Text(job.name.to_lowercase()),
        })
    }

    pub(super) fn compare(self, one: &Job, other: &Job) -> Ordering {
        (self.key(one), one.id).cmp(&(self.key(other), other.id))
    }
}

/// An empty text admits every row.
#[derive(Debug, Default)]
pub struct Selection {
    /// In lower case: part of a name, or a whole id, user or project.
    pub words: String,
    pub user: String,
    pub partition: String,
    pub stage: Stage,
    pub order: Order,
}

impl Selection {
    pub fn admits(&self, row @ Row { job, .. }: &Row) -> bool {
        let words = self.words.as_str();
        self.stage.admits(row)
            && (self.user.is_empty() || job.user == self.user)
            && (self.partition.is_empty() || job.partitions().any(|own| own == self.partition))
            && (words.is_empty()
                || job.name.to_lowercase().contains(words)
                || job.user == words
                || job.account.as_deref() == Some(words)
                || words.parse() == Ok(job.id.job))
    }

    /// For a few rows. A whole queue has an index.
    pub fn apply<'a>(&self, mut rows: Vec<Row<'a>>) -> Vec<Row<'a>> {
        rows.retain(|row| self.admits(row));
        rows.sort_by_cached_key(|row| (self.order.key(row.job), row.job.id));
        rows
    }
}
