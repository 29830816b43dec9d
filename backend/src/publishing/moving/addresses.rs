//! Giving an item another address.

use super::systems;
use crate::{
    app::App,
    content::{records::Kind, store::Change},
    failure::Failure,
};

pub fn refusal(why: impl std::fmt::Display) -> Failure {
    Failure::invalid(format!("Nothing was moved: {why}.")).at("to")
}

/// The pages below it go along, and so does all that is kept of a system.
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

    let all: Vec<String> = sqlx::query_scalar("SELECT slug FROM content WHERE kind = $1")
        .bind(kind.name())
        .fetch_all(change.connection())
        .await?;
    for old in &all {
        let below = old.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let Some(below) = below else { continue };

        let new = format!("{to}{below}");
        kind.check_slug(&new).map_err(refusal)?;
        if all.contains(&new) {
            return Err(refusal(format!("{new} is taken")));
        }
        change.rename(kind, old, &new).await?;
    }

    if kind == Kind::System {
        systems::take_along(app, change, from, to).await?;
    }
    Ok(())
}
