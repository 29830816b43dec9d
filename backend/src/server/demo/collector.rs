//! The real collector, on the processes of the demo's jobs. Only the GPUs' figures are made up.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, anyhow};
use hpc_portal_base::clock;
use hpc_portal_probe::{
    Destination,
    jobs::{Backlog, Layout, Sampler, gpus::Gpu, processes},
};
use hpc_portal_sandbox::Cluster;
use hpc_portal_shared::{hostlist, samples::SampleReport};

use crate::{
    app::App,
    audit::Actor,
    identity::feeds::{self, Purpose},
};

const INTERVAL_SECONDS: u32 = 5;
const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_NODES: u16 = 32;
/// The program that keeps its job's stand-in GPUs busy.
const GPU_PROGRAM: &str = "stand-in";

pub async fn start(app: &App, cluster: &Cluster) -> Result<()> {
    let machine = cluster.machine();
    let name = format!("The demo's collector on {}", machine.system());
    feeds::revoke_named(&app.db, &name).await?;

    let nodes: Vec<String> = (1..=MAX_NODES).map(|number| machine.node_name(number)).collect();
    let request = feeds::Request {
        purpose: Purpose::Jobs,
        system: machine.system().into(),
        nodes: hostlist::compress(&nodes),
        name,
    };
    let token = request.grant(&app.db, Actor::Command("demo"), &app.config.limits).await;
    let token = token.map_err(|failure| anyhow!(failure.message))?;

    let portal =
        Destination::new(app.config.url("").parse()?, request.system, token, None, TIMEOUT)?;
    tokio::spawn(keep_collecting(portal, cluster.proc_on_host()?));
    Ok(())
}

async fn keep_collecting(portal: Destination, proc: PathBuf) {
    let header = SampleReport {
        interval_seconds: INTERVAL_SECONDS,
        stand_in_gpus: true,
        ..SampleReport::default()
    };
    let mut backlog = Backlog::new(header);
    let mut sampler = Sampler::new(Layout::of_shared_host(proc.clone()));
    let mut ticks = tokio::time::interval(Duration::from_secs(INTERVAL_SECONDS.into()));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);

    loop {
        ticks.tick().await;
        let now = clock::now().0;
        let samples =
            tokio::task::block_in_place(|| sampler.sample(now, || Some(stand_in_gpus(&proc))));

        backlog.add(now, samples);
        if let Err(cause) = backlog.send(&portal).await {
            tracing::warn!("the demo's collector failed: {cause:#}");
        }
    }
}

/// Each GPU that a `stand-in` process was given, with figures that wander about a level of its own.
fn stand_in_gpus(proc: &Path) -> Vec<Gpu> {
    let mut gpus: Vec<Gpu> = Vec::new();

    for process in processes::all(proc).into_iter().filter(|process| process.name == GPU_PROGRAM) {
        let variable =
            |name: &str| processes::variable(proc, process.pid, name).unwrap_or_default();
        let mut own = fastrand::Rng::with_seed(variable("SLURM_JOB_ID").parse().unwrap_or(0));
        let level = own.u8(55..92);
        let memory_bytes = own.u64(2..5) << 30;

        for index in
            variable("CUDA_VISIBLE_DEVICES").split(',').filter_map(|index| index.parse::<u8>().ok())
        {
            let node: String = variable("SLURMD_NODENAME")
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .take(32)
                .collect();
            let uuid = format!("stand-in-GPU{index}-{node}");
            let percent = level + fastrand::u8(..8);

            if gpus.iter().all(|gpu| gpu.uuid != uuid) {
                let watts = 40 + 2 * u32::from(percent);
                gpus.push(Gpu {
                    uuid,
                    percent: Some(percent),
                    watts: Some(watts),
                    processes: vec![(process.pid, Some(memory_bytes))],
                });
            }
        }
    }
    gpus
}
