//! The systems that an event names must exist: a maintenance of a mistyped one warns no one.

use std::collections::BTreeSet;

use hpc_portal_shared::{names::SystemName, words};
use serde_json::Value;

use crate::{
    app::App,
    content::{records::Kind, revisions, revisions::Revision, store::Change},
    failure::Failure,
    publishing::store,
};

/// Checks the systems in an event's record. A system that has moved gets its new name. One that is
/// gone may stay where it was named before.
pub async fn settle_systems(
    app: &App,
    change: &mut Change<'_>,
    slug: &str,
    record: &mut Value,
) -> Result<(), Failure> {
    let recorded = store::all_slugs(change.connection(), Kind::System).await?;
    let mut known: BTreeSet<SystemName> = recorded.into_iter().map(SystemName::from).collect();
    known.extend(app.clusters.keys().cloned());

    let history = change.history(Kind::Event, slug).await?;
    let previous_record = history.first().map(Revision::value).unwrap_or_default();
    let named_before = previous_record["systems"].as_array().cloned().unwrap_or_default();

    let Some(systems) = record.get_mut("systems").and_then(Value::as_array_mut) else {
        return Ok(());
    };
    for system in systems {
        let name = SystemName::new(system.as_str().unwrap_or_default());
        if known.contains(&name) {
            continue;
        }

        match revisions::moved_to(change.connection(), Kind::System, &name).await? {
            Some(new) => *system = new.into(),
            None if named_before.contains(system) => {}
            None => return Err(unknown_system(&name, known)),
        }
    }
    Ok(())
}

fn unknown_system(name: &SystemName, known: BTreeSet<SystemName>) -> Failure {
    let names: Vec<String> = known.into_iter().map(String::from).collect();
    let choices = words::listed(&names);

    Failure::invalid(format!("systems: there is no system “{name}”. The centre has {choices}"))
}
