//! One run of a benchmark.

use hpc_portal_api_types::benchmarks::{BenchmarkRun, RunFacts, RunState};
use hpc_portal_base::{
    clock::{self, DAY},
    secret,
};
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};

/// The generation of a run that is in no baseline.
pub(super) const NOT_FROZEN: i64 = 0;

#[derive(Clone)]
pub struct Run {
    pub id: String,
    pub system: SystemName,
    pub state: RunState,
    pub created_at: Timestamp,
    /// The suite of a run that the portal started.
    pub suite: Option<String>,
    /// Runs that are frozen together share a generation, and the highest is a test's baseline.
    pub generation: i64,
    pub facts: RunFacts,
}

impl Run {
    pub fn new(system: &SystemName, state: RunState, facts: RunFacts) -> Self {
        Self {
            id: secret::id(),
            system: system.clone(),
            state,
            created_at: clock::now(),
            suite: None,
            generation: NOT_FROZEN,
            facts,
        }
    }

    /// A run of a suite, whose job is yet to be submitted.
    pub fn queued(system: &SystemName, suite: &str) -> Self {
        let run = Self::new(system, RunState::Waiting, RunFacts::default());
        Self { suite: Some(suite.to_owned()), ..run }
    }

    pub fn is_baseline(&self) -> bool {
        self.generation != NOT_FROZEN
    }

    /// When it ran, or else when it was added.
    pub fn time(&self) -> Timestamp {
        self.facts.ran_at.unwrap_or(self.created_at)
    }

    /// The time by which runs are ordered. A run that has only a day follows all that was known of
    /// that day when it came in.
    pub fn sort_time(&self) -> Timestamp {
        match self.facts.ran_at {
            Some(day) if self.facts.is_dated_by_day => {
                self.created_at.clamp(day, day.plus(DAY - 1))
            }
            _ => self.time(),
        }
    }

    pub fn audit_subject(&self) -> String {
        format!("{}/{}", self.system, self.id)
    }

    pub fn url(&self) -> String {
        format!("/systems/{}/benchmarks/runs/{}", self.system, self.id)
    }

    /// The name of its suite, or else of the tool that printed its output.
    pub fn name(&self) -> &str {
        self.suite.as_deref().or(self.facts.kind.as_deref()).unwrap_or_default()
    }

    /// Leaves out what only staff may read, unless the reader is staff.
    pub fn for_reader(mut self, is_staff: bool) -> Self {
        if !is_staff {
            self.facts.problem = None;
        }
        self
    }
}

impl From<Run> for BenchmarkRun {
    fn from(run: Run) -> Self {
        Self {
            is_baseline: run.is_baseline(),
            id: run.id,
            system: run.system,
            state: run.state,
            created_at: run.created_at,
            suite: run.suite,
            facts: run.facts,
        }
    }
}
