//! The record of one system: the single source of its page and its figures.
//!
//! Whatever is left out is unknown, and stays unknown in the totals.

mod equipment;
mod hardware;
mod storage;
mod totals;

pub use equipment::{
    Adapter, Disk, Driver, ExpectedSetting, MpiStack, PartitionNote, Picture, Section,
};
pub use hardware::{Cpu, Gpu, Network, NodeGroup, Role};
use serde::{Deserialize, Serialize};
pub use storage::{PurgeClock, StorageTier, TierRole};
pub use totals::Totals;

use crate::submission::Rates;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = SystemRecord))]
#[serde(deny_unknown_fields)]
pub struct System {
    pub name: String,
    /// Make or type, such as “Cray XC30”.
    pub kind: Option<String>,
    pub status: Option<Status>,
    /// One sentence, for lists.
    pub summary: Option<String>,
    /// Markdown.
    pub description: Option<String>,
    #[serde(default)]
    pub node_groups: Vec<NodeGroup>,
    #[serde(default)]
    pub partitions: Vec<PartitionNote>,
    #[serde(default)]
    pub networks: Vec<Network>,
    #[serde(default)]
    pub drivers: Vec<Driver>,
    #[serde(default)]
    pub software: Software,
    #[serde(default)]
    pub access: Access,
    #[serde(default)]
    pub storage: Vec<StorageTier>,
    /// What using it costs.
    pub rates: Option<Rates>,
    #[serde(default)]
    pub pictures: Vec<Picture>,
    #[serde(default)]
    pub sections: Vec<Section>,
    /// Where the facts come from, in Markdown.
    pub credit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = ServiceStatus))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Planned,
    InService,
    Retired,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Software {
    pub operating_system: Option<String>,
    pub scheduler: Option<String>,
    pub compilers: Vec<String>,
    pub tools: Vec<String>,
    pub mpi: Vec<MpiStack>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Access {
    /// Who may use the system and how, in Markdown.
    pub rules: Option<String>,
    /// How to get access, in Markdown.
    pub apply: Option<String>,
    pub login_host: Option<String>,
    pub jump_host: Option<String>,
    /// Lines as `ssh-keyscan` prints them.
    pub host_keys: Vec<String>,
}

impl System {
    /// Refuses a record that contradicts itself or could not be true. The message names the key.
    pub fn validate(&self, hostlist_limit: u64) -> Result<(), String> {
        if self.name.trim().is_empty() {
            return Err("name: a system needs a name".to_owned());
        }
        let mut named = std::collections::BTreeSet::new();
        for (index, group) in self.node_groups.iter().enumerate() {
            group.validate(hostlist_limit).map_err(|why| format!("node_groups[{index}].{why}"))?;
            let hosts = crate::hostlist::expand(
                group.hostlist.as_deref().unwrap_or_default(),
                hostlist_limit,
            );
            if let Some(twice) =
                hosts.unwrap_or_default().into_iter().find(|host| !named.insert(host.clone()))
            {
                return Err(format!(
                    "node_groups[{index}].hostlist: {twice} would be counted twice"
                ));
            }
        }
        for (index, network) in self.networks.iter().enumerate() {
            positive(&format!("networks[{index}].gbit_per_s"), network.gbit_per_s)?;
        }
        for (index, partition) in self.partitions.iter().enumerate() {
            let time = partition
                .max_time
                .as_deref()
                .map(str::parse::<crate::units::TimeLimit>)
                .transpose();
            time.map_err(|why| format!("partitions[{index}].max_time: {why}"))?;
        }
        for (index, tier) in self.storage.iter().enumerate() {
            tier.validate().map_err(|why| format!("storage[{index}].{why}"))?;
        }
        let Rates { core_hour, gpu_hour, node_hour } = self.rates.unwrap_or_default();
        for (key, rate) in
            [("core_hour", core_hour), ("gpu_hour", gpu_hour), ("node_hour", node_hour)]
        {
            positive(key, rate.filter(|rate| *rate != 0.0))
                .map_err(|why| format!("rates.{why}"))?;
        }
        // These two end up in a command that readers paste into a shell.
        for (key, host) in
            [("login_host", &self.access.login_host), ("jump_host", &self.access.jump_host)]
        {
            let is_host = |host: &String| {
                host.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
            };
            if !host.as_ref().is_none_or(is_host) {
                return Err(format!("access.{key}: write a host name, such as login.example.org"));
            }
        }
        Ok(())
    }
}

fn positive(key: &str, value: Option<f64>) -> Result<(), String> {
    match value {
        Some(value) if !(value > 0.0 && value < 1e12) => {
            Err(format!("{key}: must be above zero, and is {value}"))
        }
        _ => Ok(()),
    }
}
