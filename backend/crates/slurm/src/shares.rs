//! Fair-share, and what is left of an allocation.

use hpc_portal_shared::cluster::Resource;
use serde::de::IgnoredAny;

use crate::{Error, Session, wire::Tree};

/// A project's share, or one user's within it.
#[derive(Clone, Debug)]
pub struct Share {
    pub account: String,
    pub user: Option<String>,
    /// From 0 to 1. A higher one gives jobs a higher priority.
    pub factor: Option<f64>,
    /// What Slurm holds against an allocation: amount times minutes, less what has decayed.
    pub minutes_used: Vec<(Resource, f64)>,
}

impl Session<'_> {
    /// v0.0.38 does not have them.
    pub async fn shares(&self, accounts: &[&str]) -> Result<Vec<Share>, Error> {
        if self.version.is_legacy() || accounts.is_empty() {
            return Ok(Vec::new());
        }
        let request = self
            .controller(reqwest::Method::GET, "shares")
            .query(&[("accounts", accounts.join(",")), ("users", self.user().to_owned())]);
        let all: Vec<Tree> = self
            .call::<IgnoredAny>(request)
            .await?
            .shares
            .map(|it| it.at(&["/shares"]))
            .unwrap_or_default();
        Ok(all.iter().map(share).collect())
    }
}

fn share(row: &Tree) -> Share {
    let (name, is_user): (String, bool) = (row.at(&["/name"]), row.names(&["/type"]) == ["USER"]);
    let minutes = |entry: &Tree| {
        let resource = match entry.text(&["/name"])?.as_str() {
            "cpu" => Resource::Cores,
            "node" => Resource::Nodes,
            "gres/gpu" => Resource::Gpus(None),
            other => Resource::Gpus(Some(other.strip_prefix("gres/gpu:")?.to_owned())),
        };
        Some((resource, entry.number(&["/value"]).real()? / 60.0))
    };
    Share {
        account: if is_user { row.at(&["/parent"]) } else { name.clone() },
        user: is_user.then_some(name),
        factor: row.number(&["/fairshare/factor"]).real(),
        minutes_used: row.at::<Vec<Tree>>(&["/tres/usage"]).iter().filter_map(minutes).collect(),
    }
}
