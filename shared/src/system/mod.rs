//! The record of one system: the single source of its page and its figures.
//!
//! Whatever is left out is unknown, and stays unknown in the totals.

mod equipment;
mod hardware;
mod storage;
mod totals;

use std::collections::BTreeSet;

pub use equipment::{
    Adapter, Disk, Driver, ExpectedSetting, MpiStack, PartitionNote, Picture, Section,
};
pub use hardware::{Cpu, Gpu, Network, NodeGroup, Role};
use serde::{Deserialize, Serialize};
pub use storage::{PurgeClock, StorageTier, TierRole};
pub use totals::Totals;

use crate::{hostlist, submission::Rates, units::TimeLimit};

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
        self.validate_node_groups(hostlist_limit)?;

        for (index, network) in self.networks.iter().enumerate() {
            check_positive(&format!("networks[{index}].gbit_per_s"), network.gbit_per_s)?;
        }

        for (index, partition) in self.partitions.iter().enumerate() {
            if let Some(max_time) = &partition.max_time
                && let Err(why) = max_time.parse::<TimeLimit>()
            {
                return Err(format!("partitions[{index}].max_time: {why}"));
            }
        }

        for (index, tier) in self.storage.iter().enumerate() {
            tier.validate().map_err(|why| format!("storage[{index}].{why}"))?;
        }

        let rates = self.rates.unwrap_or_default();
        check_rate("core_hour", rates.core_hour)?;
        check_rate("gpu_hour", rates.gpu_hour)?;
        check_rate("node_hour", rates.node_hour)?;

        // These two end up in a command that readers paste into a shell.
        check_host_name("login_host", self.access.login_host.as_deref())?;
        check_host_name("jump_host", self.access.jump_host.as_deref())
    }

    fn validate_node_groups(&self, hostlist_limit: u64) -> Result<(), String> {
        let mut seen_hosts = BTreeSet::new();

        for (index, group) in self.node_groups.iter().enumerate() {
            group.validate(hostlist_limit).map_err(|why| format!("node_groups[{index}].{why}"))?;

            let Some(list) = &group.hostlist else { continue };
            for host in hostlist::expand(list, hostlist_limit).unwrap_or_default() {
                if !seen_hosts.insert(host.clone()) {
                    return Err(format!(
                        "node_groups[{index}].hostlist: {host} would be counted twice"
                    ));
                }
            }
        }
        Ok(())
    }
}

fn check_positive(key: &str, value: Option<f64>) -> Result<(), String> {
    let Some(value) = value else { return Ok(()) };

    if value > 0.0 && value < 1e12 {
        Ok(())
    } else {
        Err(format!("{key}: must be above zero, and is {value}"))
    }
}

/// Checks one of a system's rates, which may also be zero.
fn check_rate(key: &str, rate: Option<f64>) -> Result<(), String> {
    if rate == Some(0.0) {
        return Ok(());
    }
    check_positive(key, rate).map_err(|why| format!("rates.{why}"))
}

fn check_host_name(key: &str, host: Option<&str>) -> Result<(), String> {
    let Some(host) = host else { return Ok(()) };
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "-._".contains(character);

    if host.starts_with(|first: char| first.is_ascii_alphanumeric()) && host.chars().all(is_allowed)
    {
        Ok(())
    } else {
        Err(format!("access.{key}: write a host name, such as login.example.org"))
    }
}
