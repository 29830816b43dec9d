//! A client for one system's slurmrestd.

use std::time::Duration;

use anyhow::{Result, anyhow};
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::Client;

use crate::{config, config::ClusterSettings};

pub fn client(system: &str, settings: &ClusterSettings) -> Result<Client> {
    let read =
        |file: &std::path::Path| config::read_file(&format!("clusters.{system}.ca_file"), file);
    let connection = slurm::Settings {
        url: settings.url.clone(),
        authorities: settings.ca_file.as_deref().map(read).transpose()?,
        cluster_name: settings.cluster_name.clone(),
        timeout: Duration::from_secs(settings.timeout_seconds.get().into()),
    };
    Client::new(&connection).map_err(|why| anyhow!("clusters.{system}.url: {why}"))
}
