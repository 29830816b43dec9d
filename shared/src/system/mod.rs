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
pub use hardware::{Cpu, Gpu, Interconnect, Network, NodeGroup, Peak, Role};
use serde::{Deserialize, Serialize};
pub use storage::{PurgeClock, StorageTier, TierRole};
pub use totals::Totals;

use crate::{
    hostlist,
    submission::{Rates, Tariff},
    units::TimeLimit,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = SystemRecord))]
#[serde(deny_unknown_fields)]
pub struct System {
    pub name: String,
    /// Make or type, such as “Cray XC30”.
    pub kind: Option<String>,
    /// The address of the system that it is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub container_runtimes: Vec<String>,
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
    /// Where the centre's tools put a user's SSH key, such as `~/.ssh/centre-key`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity_file: Option<String>,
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

            if let Some(rates) = partition.rates {
                check_rates(rates).map_err(|why| format!("partitions[{index}].rates.{why}"))?;

                // Without those, a job in a partition that is not listed would seem to be free.
                if self.rates.is_none() {
                    return Err("rates.core_hour: a partition has rates, so give the system's usual ones too".to_owned());
                }
            }
        }

        for (index, tier) in self.storage.iter().enumerate() {
            tier.validate().map_err(|why| format!("storage[{index}].{why}"))?;
        }

        check_rates(self.rates.unwrap_or_default()).map_err(|why| format!("rates.{why}"))?;

        // These end up in a command that readers paste into a shell.
        check_identity_file(self.access.identity_file.as_deref())?;
        check_host_name("login_host", self.access.login_host.as_deref())?;
        check_host_name("jump_host", self.access.jump_host.as_deref())
    }

    /// What jobs cost, if the record says.
    pub fn tariff(&self) -> Option<Tariff> {
        let with_rates = self
            .partitions
            .iter()
            .filter_map(|partition| Some((partition.name.clone(), partition.rates?)));
        Some(Tariff { usual: self.rates?, by_partition: with_rates.collect() })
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

/// A price may also be zero, but a slice may not.
fn check_rates(rates: Rates) -> Result<(), String> {
    let unless_free = |price: Option<f64>| price.filter(|price| *price != 0.0);

    check_positive("core_hour", unless_free(rates.core_hour))?;
    check_positive("gpu_hour", unless_free(rates.gpu_hour))?;
    check_positive("node_hour", unless_free(rates.node_hour))?;
    check_positive("memory_gb_per_core", rates.memory_gb_per_core)?;
    check_positive("cores_per_gpu", rates.cores_per_gpu)?;
    check_positive("memory_gb_per_gpu", rates.memory_gb_per_gpu)
}

fn check_identity_file(path: Option<&str>) -> Result<(), String> {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "-._/".contains(character);

    if path
        .is_none_or(|path| path.strip_prefix("~/").is_some_and(|rest| rest.chars().all(is_allowed)))
    {
        Ok(())
    } else {
        Err("access.identity_file: write a path such as ~/.ssh/centre-key".to_owned())
    }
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
