//! Runs, each with its raw output.

use hpc_portal_base::{clock, clock::DAY, secret, workers};
use hpc_portal_formats::benchmark::Series;
use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AnyPool};
use utoipa::ToSchema;

use crate::{
    database::{from_json, to_json},
    failure::Failure,
    web::Shell,
};

/// The most that is read of a system's runs, beside their number.
const MAX_BYTES_READ: i64 = 32 << 20;

/// Grows with time, and tells apart what happens within a second.
pub(super) fn ordinal() -> i64 {
    hpc_portal_base::clock::now_in_microseconds()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = BenchmarkState)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Its job has not ended.
    Waiting,
    Complete,
    Failed,
    CutShort,
}

impl State {
    fn name(self) -> &'static str {
        ["waiting", "complete", "failed", "cut_short"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["Under way", "Complete", "Failed", "Cut short"][self as usize]
    }

    pub fn tone(self) -> &'static str {
        ["running", "good", "bad", "caution"][self as usize]
    }
}

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = BenchmarkFacts)]
#[serde(default)]
pub struct Facts {
    /// The tool, as `hpc-portal parse` names it.
    pub kind: Option<String>,
    /// `null` if neither the output nor its sender said.
    pub ran_at: Option<Timestamp>,
    /// `ran_at` is the start of its day, because no time of day was given.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_dated_by_day: bool,
    pub hostlist: Option<String>,
    pub nodes: Option<u32>,
    pub stack: Option<String>,
    pub note: Option<String>,
    /// What went wrong. It may quote the output, so it is `null` for anyone but staff.
    pub problem: Option<String>,
    pub job_id: Option<String>,
    /// It was started to confirm a drop.
    pub is_repeat: bool,
    /// Empty unless the run is complete.
    pub series: Vec<Series>,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = BenchmarkRun)]
pub struct Run {
    pub id: String,
    pub system: String,
    pub state: State,
    pub created_at: Timestamp,
    /// For a run that the portal started.
    pub suite: Option<String>,
    pub is_baseline: bool,
    /// Runs that are frozen together share it, and the highest one is a test's baseline. 0 if it is not frozen.
    #[serde(skip)]
    pub generation: i64,
    #[serde(flatten)]
    pub facts: Facts,
}

impl Run {
    pub fn new(system: &str, state: State, facts: Facts) -> Self {
        Self {
            id: secret::id(),
            system: system.to_owned(),
            state,
            created_at: clock::now(),
            suite: None,
            is_baseline: false,
            generation: 0,
            facts,
        }
    }

    pub fn time(&self) -> Timestamp {
        self.facts.ran_at.unwrap_or(self.created_at)
    }

    /// A run that has only a day follows all that was known of that day when it came in.
    fn place_in_time(&self) -> Timestamp {
        match self.facts.ran_at {
            Some(day) if self.facts.is_dated_by_day => {
                self.created_at.clamp(day, day.plus(DAY - 1))
            }
            _ => self.time(),
        }
    }

    /// In UTC, as the charts have it.
    pub fn when(&self, shell: &Shell) -> String {
        if self.facts.is_dated_by_day { shell.day(self.time()) } else { self.time().to_string() }
    }

    /// As the audit log names it.
    pub fn subject(&self) -> String {
        format!("{}/{}", self.system, self.id)
    }

    pub fn url(&self) -> String {
        format!("/systems/{}/benchmarks/runs/{}", self.system, self.id)
    }

    pub fn name(&self) -> &str {
        self.suite.as_deref().or(self.facts.kind.as_deref()).unwrap_or_default()
    }

    pub fn for_reader(mut self, is_staff: bool) -> Self {
        self.facts.problem.take_if(|_| !is_staff);
        self
    }

    /// Returns false if the system has a run of this fingerprint, or this one waits and another does too.
    pub async fn insert(
        &self,
        db: &mut AnyConnection,
        fingerprint: &str,
        raw: &[u8],
    ) -> sqlx::Result<bool> {
        let query = sqlx::query(
            "INSERT INTO benchmark_runs (id, system, state, suite, facts, fingerprint, raw, created_at, ordinal, is_baseline)
             VALUES ($1, $2, $3, NULLIF($4, ''), $5, $6, $7, $8, $9, 0) ON CONFLICT DO NOTHING",
        );
        let texts = [
            &self.id,
            &self.system,
            self.state.name(),
            self.suite.as_deref().unwrap_or_default(),
            &to_json(&self.facts),
            fingerprint,
        ];
        let query = texts.into_iter().fold(query, |query, text| query.bind(text.to_owned()));
        Ok(query
            .bind(raw.to_vec())
            .bind(self.created_at.0)
            .bind(ordinal())
            .execute(db)
            .await?
            .rows_affected()
            > 0)
    }

    /// Returns false if it had already ended.
    pub async fn update_waiting(&self, db: &mut AnyConnection, raw: &[u8]) -> sqlx::Result<bool> {
        let query = sqlx::query(
            "UPDATE benchmark_runs SET state = $1, facts = $2, raw = $3 WHERE id = $4 AND state = 'waiting'",
        );
        Ok(query
            .bind(self.state.name())
            .bind(to_json(&self.facts))
            .bind(raw.to_vec())
            .bind(&self.id)
            .execute(db)
            .await?
            .rows_affected()
            > 0)
    }

    pub async fn raw(&self, db: &AnyPool) -> sqlx::Result<Vec<u8>> {
        sqlx::query_scalar("SELECT raw FROM benchmark_runs WHERE id = $1")
            .bind(&self.id)
            .fetch_one(db)
            .await
    }

    pub async fn set_generation(
        &self,
        db: &mut AnyConnection,
        generation: i64,
    ) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE benchmark_runs SET is_baseline = $1 WHERE id = $2");
        query.bind(generation).bind(&self.id).execute(db).await.map(drop)
    }

    pub async fn delete(&self, db: &mut AnyConnection) -> sqlx::Result<()> {
        sqlx::query("DELETE FROM benchmark_runs WHERE id = $1")
            .bind(&self.id)
            .execute(db)
            .await
            .map(drop)
    }
}

#[derive(sqlx_macros::FromRow)]
struct Row {
    id: String,
    system: String,
    state: String,
    created_at: i64,
    suite: Option<String>,
    /// Its generation.
    is_baseline: i64,
    facts: String,
}

impl Row {
    fn run(self) -> sqlx::Result<Run> {
        let state = [State::Waiting, State::Complete, State::CutShort]
            .into_iter()
            .find(|it| it.name() == self.state);
        Ok(Run {
            facts: from_json(&self.facts)?,
            id: self.id,
            system: self.system,
            state: state.unwrap_or(State::Failed),
            created_at: Timestamp(self.created_at),
            suite: self.suite,
            is_baseline: self.is_baseline != 0,
            generation: self.is_baseline,
        })
    }
}

/// Leaves out the raw output.
macro_rules! select {
    ($condition:literal) => {
        sqlx::query_as::<_, Row>(concat!("SELECT id, system, state, created_at, suite, is_baseline, facts FROM benchmark_runs WHERE system = $1 ", $condition))
    };
}

/// The baselines and the latest others, 5,000 or 32 MiB in all, oldest first.
pub async fn of_system(db: &mut AnyConnection, system: &str) -> sqlx::Result<Vec<Run>> {
    let query = select!(
        "AND id IN (SELECT id FROM (
             SELECT id, ROW_NUMBER() OVER newest AS place, SUM(size) OVER newest AS total
             FROM (SELECT id, is_baseline, ordinal, LENGTH(facts) AS size FROM benchmark_runs WHERE system = $1) sizes
             WINDOW newest AS (ORDER BY is_baseline DESC, ordinal DESC)
         ) ranked WHERE place <= 5000 AND total <= $2) ORDER BY ordinal"
    );
    let rows = query.bind(system).bind(MAX_BYTES_READ).fetch_all(db).await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }

    let mut runs =
        workers::run(|| rows.into_iter().map(Row::run).collect::<sqlx::Result<Vec<Run>>>()).await?;
    runs.sort_by_key(Run::place_in_time);
    Ok(runs)
}

pub async fn get(db: &AnyPool, system: &str, id: &str) -> Result<Run, Failure> {
    let row = select!("AND id = $2")
        .bind(system.replace('\0', ""))
        .bind(id.replace('\0', ""))
        .fetch_optional(db)
        .await?;
    Ok(row
        .ok_or_else(|| Failure::not_found("There is no such run. It may have been deleted."))?
        .run()?)
}

pub async fn by_fingerprint(
    db: &mut AnyConnection,
    system: &str,
    fingerprint: &str,
) -> sqlx::Result<Run> {
    select!("AND fingerprint = $2").bind(system).bind(fingerprint).fetch_one(db).await?.run()
}

pub async fn waiting(db: &AnyPool, system: &str) -> sqlx::Result<Option<Run>> {
    select!("AND state = 'waiting'")
        .bind(system)
        .fetch_optional(db)
        .await?
        .map(Row::run)
        .transpose()
}

pub async fn last_of_suite(db: &AnyPool, system: &str, suite: &str) -> sqlx::Result<Option<Run>> {
    select!("AND suite = $2 ORDER BY ordinal DESC LIMIT 1")
        .bind(system)
        .bind(suite)
        .fetch_optional(db)
        .await?
        .map(Row::run)
        .transpose()
}
