//! Freezing the runs that later ones are held to.

use std::collections::HashSet;

use hpc_portal_api_types::{benchmarks::RunState, people::Person};
use hpc_portal_base::clock;
use sqlx::{AnyConnection, AnyPool};

use super::{
    measures::{self, History},
    run::{NOT_FROZEN, Run},
    store,
};
use crate::{audit::Actor, failure::Failure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BaselineChange {
    /// The run alone becomes the baseline of its tests.
    Replace,
    /// The run joins the baseline of its tests, whose median then counts.
    Add,
    TakeOut,
}

pub(super) async fn change(
    db: &AnyPool,
    person: &Person,
    run: &Run,
    change: BaselineChange,
) -> Result<(), Failure> {
    if run.state != RunState::Complete {
        return Err(Failure::invalid("Only a complete run can be a baseline."));
    }

    let (action, effect) = match change {
        BaselineChange::Replace => ("froze the benchmark run", "as the baseline"),
        BaselineChange::Add => ("froze the benchmark run", "as a part of the baseline"),
        BaselineChange::TakeOut => ("thawed the benchmark run", "out of the baseline"),
    };
    let detail = format!("{}, {effect}", run.name());

    let mut transaction = db.begin().await?;
    // Writing first takes SQLite's lock. A transaction that has read cannot wait for it.
    Actor::from(person).record(&mut *transaction, action, &run.audit_subject(), &detail).await?;

    if change == BaselineChange::TakeOut {
        store::set_generation(&mut transaction, run, NOT_FROZEN).await?;
    } else {
        freeze(&mut transaction, run, change).await?;
    }
    transaction.commit().await?;
    Ok(())
}

/// Freezes a run, and thaws those that are then the baseline of no test.
async fn freeze(db: &mut AnyConnection, run: &Run, change: BaselineChange) -> sqlx::Result<()> {
    let mut frozen = store::list_in(db, &run.system).await?;
    frozen.retain(|other| other.is_baseline() && other.id != run.id);

    let generation = generation_for(run, &frozen, change);
    store::set_generation(db, run, generation).await?;
    frozen.push(Run { generation, ..run.clone() });

    for old_run in superseded(&frozen) {
        store::set_generation(db, old_run, NOT_FROZEN).await?;
    }
    Ok(())
}

fn generation_for(run: &Run, frozen: &[Run], change: BaselineChange) -> i64 {
    let frozen_histories = measures::histories(frozen);
    let current = measures::histories([run])
        .keys()
        .filter_map(|measure| frozen_histories.get(measure))
        .map(History::generation)
        .max();

    match current {
        Some(generation) if change == BaselineChange::Add => generation,
        // A new one comes from the clock, so that two runs that are frozen at once do not share it.
        _ => clock::now_in_microseconds().max(current.unwrap_or(NOT_FROZEN) + 1),
    }
}

/// The frozen runs that are no longer needed. A run stays frozen while it is the baseline of any
/// of its tests.
fn superseded(frozen: &[Run]) -> Vec<&Run> {
    let histories = measures::histories(frozen);
    let in_use: HashSet<&str> =
        histories.values().flat_map(History::baseline).map(|(run, _)| run.id.as_str()).collect();

    frozen.iter().filter(|run| !in_use.contains(run.id.as_str())).collect()
}
