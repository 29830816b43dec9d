//! Importing several files as one: all of them are stored, or none.

use std::collections::BTreeSet;

use hpc_portal_base::{config::Config, workers};
use hpc_portal_shared::{names::SystemName, words};
use sqlx::AnyPool;

use super::{incoming::Incoming, labels::Labels, parsing};
use crate::{
    audit::Actor,
    benchmarks::{alerts, run::Run},
    failure::Failure,
};

const MAX_RUNS_PER_IMPORT: usize = 2500;
const MAX_VALUES_PER_IMPORT: usize = 200_000;

/// Stores all of the named texts or none. Returns each one's run, and whether it is new.
pub async fn all(
    db: &AnyPool,
    config: &Config,
    actor: Actor<'_>,
    system: &SystemName,
    texts: Vec<(String, Vec<u8>)>,
    labels: &Labels,
) -> Result<Vec<(Run, bool)>, Failure> {
    labels.check(&config.site.zone)?;
    let files = workers::run(|| read_all(config, system, texts, labels)).await?;

    // Runs that were stored before keep their old ids, so only new runs have these.
    let new_ids: BTreeSet<String> =
        files.iter().flat_map(Incoming::runs).map(|run| run.id.clone()).collect();

    let mut transaction = db.begin().await?;
    let mut runs = Vec::new();
    for incoming in files {
        let (run, is_new) = incoming.store(&mut transaction).await?;
        if is_new {
            let subject = run.audit_subject();
            let detail = format!("{}, {}", run.name(), run.state.label().to_lowercase());
            actor
                .record(&mut *transaction, "imported the benchmark run", &subject, &detail)
                .await?;
        }
        runs.push((run, is_new));
    }

    alerts::review_new_runs(&mut transaction, config, system, &new_ids).await?;
    transaction.commit().await?;
    Ok(runs)
}

fn read_all(
    config: &Config,
    system: &SystemName,
    texts: Vec<(String, Vec<u8>)>,
    labels: &Labels,
) -> Result<Vec<Incoming>, Failure> {
    let mut files = Vec::new();
    let mut run_count = 0;
    let mut value_count = 0;

    for (name, raw) in texts {
        let incoming = parsing::read(system, &raw, labels, config).map_err(|why| {
            Failure::invalid(format!("Nothing was imported. {name}: {why}.")).at("text")
        })?;

        let series = incoming.runs().flat_map(|run| &run.facts.series);
        value_count += series.map(|series| series.points.len()).sum::<usize>();
        run_count += incoming.runs().count();
        if run_count > MAX_RUNS_PER_IMPORT || value_count > MAX_VALUES_PER_IMPORT {
            return Err(too_large());
        }

        files.push(incoming);
    }
    Ok(files)
}

fn too_large() -> Failure {
    let runs = words::count(MAX_RUNS_PER_IMPORT as u64, "run");
    let values = words::count(MAX_VALUES_PER_IMPORT as u64, "value");

    Failure::invalid(format!(
        "Nothing was imported. One import can have {runs} and {values}. Import the files in parts."
    ))
}
