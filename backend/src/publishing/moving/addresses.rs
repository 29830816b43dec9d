//! Moving an item, with all that follows it to its new address.

use std::fmt::Display;

use hpc_portal_shared::names::SystemName;

use super::{mentions, store};
use crate::{
    app::App,
    content::{records::Kind, store::Change},
    failure::Failure,
    publishing::store::all_slugs,
};

/// Moves an item. The pages below it go along, and so does all that is kept of a system.
pub async fn relocate(
    app: &App,
    change: &mut Change<'_>,
    kind: Kind,
    from: &str,
    to: &str,
) -> Result<(), Failure> {
    if kind == Kind::System && app.clusters.contains_key(from) {
        return Err(refusal(format!(
            "portal.toml ties this system to its Slurm as [clusters.{from}]. Rename it there first"
        )));
    }
    if kind == Kind::Software && !change.history(Kind::System, from).await?.is_empty() {
        return Err(refusal("a catalogue has the address of its system, and moves with it"));
    }

    let slugs = all_slugs(change.connection(), kind).await?;
    for old in &slugs {
        let Some(suffix) = old.strip_prefix(from) else { continue };
        if !suffix.is_empty() && !suffix.starts_with('/') {
            continue;
        }

        let new = format!("{to}{suffix}");
        kind.check_slug(&new).map_err(refusal)?;
        if slugs.contains(&new) {
            return Err(refusal(format!("{new} is taken")));
        }

        change.rename(kind, old, &new).await?;
    }

    if kind == Kind::System {
        move_system_data(app, change, &SystemName::new(from), &SystemName::new(to)).await?;
    }
    Ok(())
}

/// Brings a system's catalogue, its rows in other tables and the mentions of it to its new name.
async fn move_system_data(
    app: &App,
    change: &mut Change<'_>,
    old: &SystemName,
    new: &SystemName,
) -> Result<(), Failure> {
    if !change.history(Kind::Software, old).await?.is_empty() {
        if !change.history(Kind::Software, new).await?.is_empty() {
            return Err(refusal(format!("{new} has a software catalogue too. Delete one of them")));
        }
        change.rename(Kind::Software, old, new).await?;
    }

    store::rename_system(change.connection(), old, new).await?;
    mentions::rename(change, &app.config.url(""), old, new).await?;
    Ok(())
}

fn refusal(reason: impl Display) -> Failure {
    Failure::invalid(format!("Nothing was moved: {reason}.")).at("to")
}
