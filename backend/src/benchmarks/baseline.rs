//! Freezing the runs that later ones are held to.

use std::collections::HashSet;

use hpc_portal_api_types::people::Person;
use sqlx::AnyPool;

use super::{
    store,
    store::{Run, State},
    trends,
    trends::History,
};
use crate::{audit::Actor, failure::Failure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    /// The run alone becomes the baseline of its tests.
    Replace,
    /// It joins their baseline, whose median then counts.
    Add,
    TakeOut,
}

pub(super) async fn change(
    db: &AnyPool,
    person: &Person,
    run: &Run,
    change: Change,
) -> Result<(), Failure> {
    if run.state != State::Complete {
        return Err(Failure::invalid("Only a complete run can be a baseline."));
    }
    let (action, detail) = match change {
        Change::Replace => ("froze the benchmark run", "as the baseline"),
        Change::Add => ("froze the benchmark run", "as a part of the baseline"),
        Change::TakeOut => ("thawed the benchmark run", "out of the baseline"),
    };

    let mut db = db.begin().await?;
    // Writing first takes SQLite's lock. A transaction that has read cannot wait for it.
    Actor::from(person)
        .did(&mut *db, action, &run.subject(), &format!("{}, {detail}", run.name()))
        .await?;
    if change == Change::TakeOut {
        run.set_generation(&mut db, 0).await?;
        return Ok(db.commit().await?);
    }

    let mut frozen = store::of_system(&mut db, &run.system).await?;
    frozen.retain(|other| other.is_baseline && other.id != run.id);

    let generation = generation_for(run, &frozen, change);
    run.set_generation(&mut db, generation).await?;
    frozen.push(Run { generation, is_baseline: true, ..run.clone() });

    for old in superseded(&frozen) {
        old.set_generation(&mut db, 0).await?;
    }
    Ok(db.commit().await?)
}

fn generation_for(run: &Run, frozen: &[Run], change: Change) -> i64 {
    let own = trends::histories([run]);
    let theirs = trends::histories(frozen);
    let current =
        own.keys().filter_map(|measure| theirs.get(measure)).map(History::generation).max();

    match current {
        Some(generation) if change == Change::Add => generation,
        // By the clock, so that two runs that are frozen at once do not share one.
        _ => store::ordinal().max(current.unwrap_or(0) + 1),
    }
}

/// A run stays frozen while it is the baseline of any of its tests.
fn superseded(frozen: &[Run]) -> Vec<&Run> {
    let histories = trends::histories(frozen);
    let in_use: HashSet<&str> =
        histories.values().flat_map(History::baseline).map(|(run, _)| run.id.as_str()).collect();

    frozen.iter().filter(|run| !in_use.contains(run.id.as_str())).collect()
}
