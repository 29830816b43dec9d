//! Fair-share, and what is left of an allocation.

use hpc_portal_shared::cluster::Resource;
use reqwest::Method;
use serde::de::IgnoredAny;

use crate::{Error, Session, wire::Tree};

/// A project's share, or one user's within it.
#[derive(Clone, Debug)]
pub struct Share {
    pub account: String,
    pub user: Option<String>,
    /// The fair-share factor, from 0 to 1. A higher one gives jobs a higher priority.
    pub factor: Option<f64>,
    /// What Slurm holds against an allocation: amount times minutes, less what has decayed.
    pub minutes_used: Vec<(Resource, f64)>,
}

impl Session<'_> {
    /// The shares of these accounts, and the user's within them. v0.0.38 does not have them.
    pub async fn shares(&self, accounts: &[&str]) -> Result<Vec<Share>, Error> {
        if self.version.is_legacy() || accounts.is_empty() {
            return Ok(Vec::new());
        }

        let request = self
            .controller(Method::GET, "shares")
            .query(&[("accounts", accounts.join(",")), ("users", self.user().to_owned())]);
        let reply = self.call::<IgnoredAny>(request).await?;

        let rows: Vec<Tree> = reply.shares.unwrap_or_default().at(&["/shares"]);
        Ok(rows.iter().map(read_share).collect())
    }
}

fn read_share(row: &Tree) -> Share {
    let name: String = row.at(&["/name"]);
    let is_user = row.names(&["/type"]) == ["USER"];
    let usage: Vec<Tree> = row.at(&["/tres/usage"]);

    Share {
        account: if is_user { row.at(&["/parent"]) } else { name.clone() },
        user: is_user.then_some(name),
        factor: row.number(&["/fairshare/factor"]).real(),
        minutes_used: usage.iter().filter_map(read_minutes_used).collect(),
    }
}

fn read_minutes_used(entry: &Tree) -> Option<(Resource, f64)> {
    let resource = match entry.text(&["/name"])?.as_str() {
        "cpu" => Resource::Cores,
        "node" => Resource::Nodes,
        "gres/gpu" => Resource::Gpus(None),
        other => Resource::Gpus(Some(other.strip_prefix("gres/gpu:")?.to_owned())),
    };
    let seconds = entry.number(&["/value"]).real()?;

    Some((resource, seconds / 60.0))
}
