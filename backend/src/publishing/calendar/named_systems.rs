//! The systems that an event names must exist: a maintenance of a mistyped one warns no one.

use hpc_portal_shared::words;
use serde_json::Value;

use crate::{
    app::App,
    content::{records::Kind, revisions, store::Change},
    failure::Failure,
};

/// A system that has moved gets its new name. One that is gone may stay where it was named before.
pub async fn settle_systems(
    app: &App,
    change: &mut Change<'_>,
    slug: &str,
    record: &mut Value,
) -> Result<(), Failure> {
    let mut known: Vec<String> = sqlx::query_scalar("SELECT slug FROM content WHERE kind = $1")
        .bind(Kind::System.name())
        .fetch_all(change.connection())
        .await?;
    known.extend(app.clusters.keys().map(ToString::to_string));

    let history = change.history(Kind::Event, slug).await?;
    let before = history.first().map(|latest| latest.value()["systems"].clone());
    let before = before.as_ref().and_then(Value::as_array).cloned().unwrap_or_default();

    let Some(systems) = record.get_mut("systems").and_then(Value::as_array_mut) else {
        return Ok(());
    };
    for system in systems {
        let name = system.as_str().unwrap_or_default().to_owned();
        if known.contains(&name) {
            continue;
        }

        match revisions::moved_to(change.connection(), Kind::System, &name).await? {
            Some(new) => *system = new.into(),
            None if before.contains(system) => {}
            None => return Err(unknown(&name, known)),
        }
    }
    Ok(())
}

fn unknown(name: &str, mut known: Vec<String>) -> Failure {
    known.sort();
    known.dedup();
    let choices = words::listed(&known);
    Failure::invalid(format!("systems: there is no system “{name}”. The centre has {choices}"))
}
