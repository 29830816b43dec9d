//! A client for one system's slurmrestd.

use std::time::Duration;

use anyhow::{Result, anyhow};
use hpc_portal_shared::names::SystemName;
use hpc_portal_slurm::{self as slurm, Client};

use crate::config::{self, ClusterSettings};

pub fn client(system: &SystemName, settings: &ClusterSettings) -> Result<Client> {
    let authorities = match &settings.ca_file {
        Some(file) => Some(config::read_file(&format!("clusters.{system}.ca_file"), file)?),
        None => None,
    };

    let connection = slurm::Settings {
        url: settings.url.clone(),
        authorities,
        cluster_name: settings.cluster_name.clone(),
        timeout: Duration::from_secs(settings.timeout_seconds.get().into()),
    };
    Client::new(&connection).map_err(|reason| anyhow!("clusters.{system}.url: {reason}"))
}
