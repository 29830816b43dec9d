//! Starting and stopping the demo's clusters, side by side.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use futures_util::future::{join, try_join_all};
use hpc_portal_sandbox::{self as sandbox, Cluster, Machine, Options, Release};
use tokio::task::spawn_blocking;

use super::lived_in::{self, Life};

/// Daint gives each job whole nodes, so it needs a few. More would only cost memory.
const MIN_DAINT_NODES: u16 = 6;
const MAX_DAINT_NODES: u16 = 12;

#[derive(Clone, Copy)]
pub struct Wishes {
    pub release: Release,
    /// How many nodes Castor has.
    pub nodes: u16,
    pub is_lived_in: bool,
}

pub struct Running {
    pub cluster: Arc<Cluster>,
    /// What goes on there, in a lived-in demo.
    pub life: Option<Life>,
}

/// Returns Castor and then Daint if that runs too, or why Castor could not start.
pub async fn start(wishes: Wishes, dir: &Path) -> Result<Vec<Running>, String> {
    let daint_nodes = wishes.nodes.clamp(MIN_DAINT_NODES, MAX_DAINT_NODES);
    announce(wishes, daint_nodes);

    let castor = start_one(wishes, Machine::Castor, wishes.nodes, dir.join("cluster"));
    let daint = async {
        if !wishes.is_lived_in {
            return None;
        }
        Some(start_one(wishes, Machine::Daint, daint_nodes, dir.join("cluster-daint")).await)
    };
    let (castor, daint) = join(castor, daint).await;

    let castor = castor.map_err(|cause| {
        eprintln!(
            "\nSlurm could not start, so the demo serves the site without jobs:\n{cause:#}\nMend that, and start the demo again."
        );
        format!("{cause:#}")
    })?;

    let mut running = vec![castor];
    match daint {
        Some(Ok(daint)) => running.push(daint),
        Some(Err(cause)) => {
            eprintln!("\nDaint's Slurm could not start, so only Castor runs jobs:\n{cause:#}");
        }
        None => {}
    }
    Ok(running)
}

fn announce(Wishes { release, nodes, is_lived_in }: Wishes, daint_nodes: u16) {
    if !release.is_fetched() {
        println!(
            "Unpacking Slurm {release} from Debian's packages into a cache folder (once; about 400 MB)…"
        );
    }

    println!(
        "Starting a private Slurm {release} with {nodes} nodes. Its GPUs are stand-ins: Slurm schedules them, but they cannot compute."
    );
    if is_lived_in {
        println!(
            "Starting a second with {daint_nodes} nodes. Both get example jobs, and a generated past."
        );
    }

    if !sandbox::has_separate_users() {
        println!("Without root, every account's jobs run as you, and can read each other's files.");
    }
}

async fn start_one(
    wishes: Wishes,
    machine: Machine,
    nodes: u16,
    state_dir: PathBuf,
) -> Result<Running> {
    let options = Options { release: wishes.release, nodes, state_dir, extra_settings: Vec::new() };

    let start = move || {
        if !wishes.is_lived_in {
            return Ok(Running { cluster: Arc::new(Cluster::start(&options)?), life: None });
        }

        let (cluster, life) = lived_in::start(options, machine)?;
        Ok(Running { cluster, life: Some(life) })
    };
    spawn_blocking(start).await?
}

pub async fn stop(all: Vec<Running>) -> Result<()> {
    let stop_one = |Running { cluster, life }: Running| {
        spawn_blocking(move || {
            if let Some(life) = life {
                life.end();
            }
            cluster.stop()
        })
    };

    try_join_all(all.into_iter().map(stop_one)).await?.into_iter().collect()
}
