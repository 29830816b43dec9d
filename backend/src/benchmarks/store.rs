//! The table of runs, each with its raw output.

use hpc_portal_api_types::benchmarks::RunState;
use hpc_portal_base::{clock, workers};
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use sqlx::{Any, AnyConnection, AnyPool, Executor};

use super::run::Run;
use crate::{
    database::{from_json, to_json},
    failure::Failure,
};

/// The most that is read of a system's runs, beside their number.
const MAX_BYTES_READ: i64 = 32 << 20;

#[derive(sqlx_macros::FromRow)]
struct RunRow {
    id: String,
    system: String,
    state: String,
    created_at: i64,
    suite: Option<String>,
    /// This column holds the run's generation.
    is_baseline: i64,
    facts: String,
}

impl RunRow {
    fn into_run(self) -> sqlx::Result<Run> {
        Ok(Run {
            id: self.id,
            system: self.system.into(),
            state: parse_state(&self.state),
            created_at: Timestamp(self.created_at),
            suite: self.suite,
            generation: self.is_baseline,
            facts: from_json(&self.facts)?,
        })
    }
}

fn state_name(state: RunState) -> &'static str {
    match state {
        RunState::Waiting => "waiting",
        RunState::Complete => "complete",
        RunState::Failed => "failed",
        RunState::CutShort => "cut_short",
    }
}

fn parse_state(name: &str) -> RunState {
    match name {
        "waiting" => RunState::Waiting,
        "complete" => RunState::Complete,
        "cut_short" => RunState::CutShort,
        _ => RunState::Failed,
    }
}

/// Selects those runs of the system `$1` that meet a condition, without their raw output.
macro_rules! select_runs {
    ($condition:literal) => {
        sqlx::query_as::<_, RunRow>(concat!(
            "SELECT id, system, state, created_at, suite, is_baseline, facts
             FROM benchmark_runs WHERE system = $1 ",
            $condition
        ))
    };
}

/// A system's baselines and its latest other runs, 5,000 or 32 MiB in all, oldest first.
pub(super) async fn list(db: &AnyPool, system: &SystemName) -> sqlx::Result<Vec<Run>> {
    let mut connection = db.acquire().await?;
    list_in(&mut connection, system).await
}

/// The same as [`list`], within a transaction.
pub(super) async fn list_in(db: &mut AnyConnection, system: &SystemName) -> sqlx::Result<Vec<Run>> {
    let rows = select_runs!(
        "AND id IN (SELECT id FROM (
             SELECT id, ROW_NUMBER() OVER newest AS place, SUM(size) OVER newest AS total
             FROM (SELECT id, is_baseline, ordinal, LENGTH(facts) AS size
                   FROM benchmark_runs WHERE system = $1) sizes
             WINDOW newest AS (ORDER BY is_baseline DESC, ordinal DESC)
         ) ranked WHERE place <= 5000 AND total <= $2) ORDER BY ordinal"
    )
    .bind(system.as_str())
    .bind(MAX_BYTES_READ)
    .fetch_all(db)
    .await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }

    let decode = || rows.into_iter().map(RunRow::into_run).collect::<sqlx::Result<Vec<Run>>>();
    let mut runs = workers::run(decode).await?;
    runs.sort_by_key(Run::sort_time);
    Ok(runs)
}

pub(super) async fn get(db: &AnyPool, system: &SystemName, id: &str) -> Result<Run, Failure> {
    let row = select_runs!("AND id = $2")
        .bind(system.replace('\0', ""))
        .bind(id.replace('\0', ""))
        .fetch_optional(db)
        .await?;

    let row =
        row.ok_or_else(|| Failure::not_found("There is no such run. It may have been deleted."))?;
    Ok(row.into_run()?)
}

pub(super) async fn by_fingerprint(
    db: &mut AnyConnection,
    system: &SystemName,
    fingerprint: &str,
) -> sqlx::Result<Run> {
    let row = select_runs!("AND fingerprint = $2")
        .bind(system.as_str())
        .bind(fingerprint)
        .fetch_one(db)
        .await?;

    row.into_run()
}

/// The run that is under way on a system. There is at most one.
pub(super) async fn waiting(db: &AnyPool, system: &SystemName) -> sqlx::Result<Option<Run>> {
    let row =
        select_runs!("AND state = 'waiting'").bind(system.as_str()).fetch_optional(db).await?;

    row.map(RunRow::into_run).transpose()
}

pub(super) async fn last_of_suite(
    db: &AnyPool,
    system: &SystemName,
    suite: &str,
) -> sqlx::Result<Option<Run>> {
    let row = select_runs!("AND suite = $2 ORDER BY ordinal DESC LIMIT 1")
        .bind(system.as_str())
        .bind(suite)
        .fetch_optional(db)
        .await?;

    row.map(RunRow::into_run).transpose()
}

pub(super) async fn raw_output(db: &AnyPool, run: &Run) -> sqlx::Result<Vec<u8>> {
    sqlx::query_scalar("SELECT raw FROM benchmark_runs WHERE id = $1")
        .bind(&run.id)
        .fetch_one(db)
        .await
}

/// The fingerprints of a system's runs that have exactly this raw output.
pub(super) async fn fingerprints_by_output(
    db: &mut AnyConnection,
    system: &SystemName,
    raw: &[u8],
) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT fingerprint FROM benchmark_runs WHERE system = $1 AND raw = $2")
        .bind(system.as_str())
        .bind(raw.to_vec())
        .fetch_all(db)
        .await
}

/// The systems that have a complete run, except for one.
pub(super) async fn other_systems(
    db: &AnyPool,
    except: &SystemName,
) -> sqlx::Result<Vec<SystemName>> {
    let names: Vec<String> = sqlx::query_scalar(
        "SELECT DISTINCT system FROM benchmark_runs
         WHERE state = 'complete' AND system <> $1 ORDER BY system",
    )
    .bind(except.as_str())
    .fetch_all(db)
    .await?;

    Ok(names.into_iter().map(SystemName::from).collect())
}

/// Returns false if the system has a run of this fingerprint, or this run waits and another does too.
pub(super) async fn insert(
    db: impl Executor<'_, Database = Any>,
    run: &Run,
    fingerprint: &str,
    raw: &[u8],
) -> sqlx::Result<bool> {
    // The ordinal grows with time, and tells apart what happens within a second.
    let ordinal = clock::now_in_microseconds();

    let result = sqlx::query(
        "INSERT INTO benchmark_runs
         (id, system, state, suite, facts, fingerprint, raw, created_at, ordinal, is_baseline)
         VALUES ($1, $2, $3, NULLIF($4, ''), $5, $6, $7, $8, $9, 0) ON CONFLICT DO NOTHING",
    )
    .bind(&run.id)
    .bind(run.system.as_str())
    .bind(state_name(run.state))
    .bind(run.suite.as_deref().unwrap_or_default())
    .bind(to_json(&run.facts))
    .bind(fingerprint)
    .bind(raw.to_vec())
    .bind(run.created_at.0)
    .bind(ordinal)
    .execute(db)
    .await?;

    Ok(result.rows_affected() > 0)
}

/// Stores the state, facts and output of a run that was waiting. Returns false if it had ended.
pub(super) async fn update_waiting(
    db: impl Executor<'_, Database = Any>,
    run: &Run,
    raw: &[u8],
) -> sqlx::Result<bool> {
    let result = sqlx::query(
        "UPDATE benchmark_runs SET state = $1, facts = $2, raw = $3
         WHERE id = $4 AND state = 'waiting'",
    )
    .bind(state_name(run.state))
    .bind(to_json(&run.facts))
    .bind(raw.to_vec())
    .bind(&run.id)
    .execute(db)
    .await?;

    Ok(result.rows_affected() > 0)
}

pub(super) async fn set_generation(
    db: &mut AnyConnection,
    run: &Run,
    generation: i64,
) -> sqlx::Result<()> {
    sqlx::query("UPDATE benchmark_runs SET is_baseline = $1 WHERE id = $2")
        .bind(generation)
        .bind(&run.id)
        .execute(db)
        .await?;
    Ok(())
}

pub(super) async fn delete(db: &mut AnyConnection, run: &Run) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM benchmark_runs WHERE id = $1").bind(&run.id).execute(db).await?;
    Ok(())
}
