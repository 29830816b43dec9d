//! Tokens for programs that send data in. Each can do one thing, for one system.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

use clap::{Args, ValueEnum};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::{clock, config::Limits, secret, slugs};
use hpc_portal_shared::{hostlist, timestamp::Timestamp};
use serde::Deserialize;
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};

use super::tokens::new::{checked_name, id_from_form, refuse_repeat};
use crate::{audit::Actor, failure::Failure};

pub const PREFIX: &str = "hpcf_";

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    #[default]
    Health,
    Benchmarks,
    Storage,
}

impl Purpose {
    pub const ALL: [Self; 3] = [Self::Health, Self::Benchmarks, Self::Storage];

    pub fn name(self) -> &'static str {
        ["health", "benchmarks", "storage"][self as usize]
    }
}

#[derive(Args, Default, Deserialize)]
pub struct Request {
    /// What it may send
    pub purpose: Purpose,
    /// The system's short name
    pub system: String,
    /// For health: the nodes that it may report for, such as castor[01-32]
    #[arg(long, default_value = "", value_name = "HOSTLIST", hide_default_value = true)]
    pub nodes: String,
    /// What to call it in the list of tokens
    #[arg(long, default_value = "command line")]
    pub name: String,
}

impl Request {
    /// Returns the secret, which is not stored.
    pub async fn grant(
        &self,
        db: &AnyPool,
        actor: Actor<'_>,
        limits: &Limits,
    ) -> Result<String, Failure> {
        self.grant_once(db, actor, limits, "").await
    }

    /// The same request with the same form's `key` is refused.
    pub async fn grant_once(
        &self,
        db: &AnyPool,
        actor: Actor<'_>,
        limits: &Limits,
        key: &str,
    ) -> Result<String, Failure> {
        let name = checked_name(&self.name)?;
        let nodes = self.checked_nodes(limits)?;
        if !slugs::is_slug(&self.system) {
            let message = format!("The system: {}", slugs::SLUG_RULE);
            return Err(Failure::invalid(message).at("system"));
        }

        let token = format!("{PREFIX}{}", secret::generate());
        let detail = format!("{} for {} {nodes}", self.purpose.name(), self.system);
        let mut db = db.begin().await?;
        sqlx::query(
            "INSERT INTO feed_tokens (id, secret_hash, name, purpose, system, hostlist, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(id_from_form(key, &format!("{name} {detail}")))
        .bind(secret::hash(&token))
        .bind(name)
        .bind(self.purpose.name())
        .bind(&self.system)
        .bind(nodes)
        .bind(clock::now().0)
        .execute(&mut *db)
        .await
        .map_err(refuse_repeat)?;

        actor.did(&mut *db, "made the feed token", name, &detail).await?;
        db.commit().await?;
        Ok(token)
    }

    fn checked_nodes(&self, limits: &Limits) -> Result<&str, Failure> {
        if self.purpose != Purpose::Health {
            return Ok("");
        }

        let nodes = self.nodes.trim();
        let names = hostlist::expand(nodes, limits.hostlist_names.get().into())
            .map_err(|why| Failure::invalid(format!("The nodes: {why}")).at("nodes"))?;
        if names.is_empty() || nodes.contains(char::is_control) {
            let message = "Name the nodes that it may report for, such as castor[01-32].";
            return Err(Failure::invalid(message).at("nodes"));
        }
        Ok(nodes)
    }
}

/// As a handler's argument it demands a feed token.
pub struct Feed {
    pub id: String,
    pub name: String,
    pub purpose: String,
    pub system: String,
    pub hostlist: String,
    pub created_at: Timestamp,
}

impl FromRow<'_, AnyRow> for Feed {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            purpose: row.try_get("purpose")?,
            system: row.try_get("system")?,
            hostlist: row.try_get("hostlist")?,
            created_at: Timestamp(row.try_get("created_at")?),
        })
    }
}

/// Expanding a large hostlist would be most of the work of each report.
#[derive(Default)]
pub struct Hostlists(Mutex<HashMap<String, Arc<HashSet<String>>>>);

impl Feed {
    pub fn require(&self, purpose: Purpose, system: &str) -> Result<(), Failure> {
        let refusal = || {
            Failure::new(
                ErrorCode::NotAllowed,
                format!("This token can only send {} for {}.", self.purpose, self.system),
            )
        };
        (self.purpose == purpose.name() && self.system == system).then_some(()).ok_or_else(refusal)
    }

    pub fn require_node(&self, hostlists: &Hostlists, node: &str) -> Result<(), Failure> {
        let mut known = hostlists.0.lock().unwrap_or_else(PoisonError::into_inner);
        let expand = || {
            Arc::new(
                hostlist::expand(&self.hostlist, hostlist::MAX_NAMES)
                    .into_iter()
                    .flatten()
                    .collect(),
            )
        };
        let refusal = || {
            Failure::new(
                ErrorCode::NotAllowed,
                format!("This token can only report for {}.", self.hostlist),
            )
        };
        known
            .entry(self.hostlist.clone())
            .or_insert_with(expand)
            .contains(node)
            .then_some(())
            .ok_or_else(refusal)
    }
}

pub async fn revoke_named(db: &AnyPool, name: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM feed_tokens WHERE name = $1").bind(name).execute(db).await.map(drop)
}
