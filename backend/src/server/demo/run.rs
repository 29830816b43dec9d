//! The demo's life, from starting Slurm to stopping it.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::Write,
    net::SocketAddr,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use hpc_portal_base::secret;
use hpc_portal_sandbox::{self as sandbox, Cluster, Release};
use serde_json::json;
use tokio::net::TcpListener;

use super::{api_tokens, content, probes, settings, storage};
use crate::{
    app::{App, Demo},
    server::lifecycle,
};

#[derive(Args)]
pub struct Arguments {
    /// Where the demo keeps its database, jobs and files
    #[arg(long, default_value = ".demo", value_name = "DIR")]
    state: PathBuf,
    /// A loopback address [default: 127.0.0.1:8080, or a free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// How many nodes to start, from 2 to 32
    #[arg(long, default_value_t = 32, value_name = "N", value_parser = value_parser!(u16).range(2..=32))]
    nodes: u16,
    /// Slurm's release: 22.05 or 24.11
    #[arg(long, default_value = "24.11", value_name = "RELEASE")]
    slurm: Release,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let dir = std::path::absolute(&arguments.state)?;
    let _lock = lock_state_folder(&dir)?;

    // Scripts take this file as the sign that the demo is ready.
    let ready_file = dir.join("demo.json");
    fs::remove_file(&ready_file).ok();

    let listener = listen(arguments.listen).await?;
    let started = start_slurm(&arguments, &dir).await;
    let cluster = started.as_ref().ok();
    write_slurm_script(&dir, cluster)?;

    let config = settings::build(&dir, listener.local_addr()?, cluster)?;
    let secret = secret::generate();
    let url = config.url("");
    let sign_in_url = config.url(&format!("/auth/demo/{secret}"));
    let slurm = match &started {
        Ok(_) => Ok(arguments.slurm.to_string()),
        Err(why) => Err(why.clone()),
    };

    let app = lifecycle::open(config, Some(Demo { secret, slurm })).await?;
    populate(&app, &dir, cluster).await?;
    let tokens = api_tokens::replace_all(&app).await?;

    let details = json!({
        "url": url,
        "sign_in_url": sign_in_url,
        "slurm": dir.join("slurm"),
        "tokens": tokens,
    });
    let announce = || {
        write_private(&ready_file, &format!("{details:#}\n"), 0o600)?;
        println!("\nThe demo is ready. Open this link to sign in:\n\n    {sign_in_url}\n");
        println!("API tokens are in {}. Ctrl-C stops everything.", ready_file.display());
        Ok(())
    };
    let served = lifecycle::serve(&app, listener, announce).await;

    fs::remove_file(&ready_file).ok();
    if let Ok(cluster) = started {
        println!("Stopping Slurm…");
        tokio::task::spawn_blocking(move || cluster.stop()).await??;
    }
    served
}

/// Makes the demo's folder. No other demo can use it while the returned file is open.
fn lock_state_folder(dir: &Path) -> Result<File> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .with_context(|| format!("cannot create {}", dir.display()))?;

    let lock = File::create(dir.join("demo.lock"))?;
    ensure!(
        lock.try_lock().is_ok(),
        "a demo is already running in {}; stop it, or choose another --state",
        dir.display()
    );
    Ok(lock)
}

/// Gives the portal something to show: content, health reports, files and quotas.
async fn populate(app: &App, dir: &Path, cluster: Option<&Cluster>) -> Result<()> {
    content::publish(app, cluster).await?;
    probes::start(app, dir).await?;

    if let Some(cluster) = cluster {
        storage::plant_old_files(cluster)?;
        tokio::spawn(storage::feed_quotas(app.clone(), cluster.state_dir().to_owned()));
    }
    Ok(())
}

async fn listen(address: Option<SocketAddr>) -> Result<TcpListener> {
    let Some(address) = address else {
        return match TcpListener::bind("127.0.0.1:8080").await {
            Ok(listener) => Ok(listener),
            Err(_) => Ok(TcpListener::bind("127.0.0.1:0").await?),
        };
    };

    ensure!(
        address.ip().is_loopback(),
        "the demo runs its users' scripts, so it listens on loopback only; reach it with `ssh -L`"
    );
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// Returns the running cluster, or why there is none.
async fn start_slurm(arguments: &Arguments, dir: &Path) -> Result<Cluster, String> {
    let release = arguments.slurm;
    let nodes = arguments.nodes;

    if !release.is_fetched() {
        println!(
            "Unpacking Slurm {release} from Debian's packages into a cache folder (once; about 400 MB)…"
        );
    }
    println!(
        "Starting a private Slurm {release} with {nodes} nodes. Its GPUs are stand-ins: Slurm schedules them, but they cannot compute."
    );
    if !sandbox::has_separate_users() {
        println!("Without root, every account's jobs run as you, and can read each other's files.");
    }

    let options = sandbox::Options {
        release,
        nodes,
        state_dir: dir.join("cluster"),
        extra_settings: Vec::new(),
    };
    let started = tokio::task::spawn_blocking(move || Cluster::start(&options)).await;

    started.map_err(anyhow::Error::from).flatten().map_err(|cause| {
        eprintln!(
            "\nSlurm could not start, so the demo serves the site without jobs:\n{cause:#}\nMend that, and start the demo again."
        );
        format!("{cause:#}")
    })
}

/// Writes the script `slurm`, which runs a command on the cluster as one of its users.
fn write_slurm_script(dir: &Path, cluster: Option<&Cluster>) -> Result<()> {
    let script = match cluster {
        Some(cluster) => fs::read_to_string(cluster.login_script())?,
        None => "#!/bin/sh\necho 'This demo runs without Slurm.' >&2\nexit 1\n".to_owned(),
    };
    write_private(&dir.join("slurm"), &script, 0o700)
}

/// Writes a file so that it appears whole or not at all.
fn write_private(path: &Path, text: &str, mode: u32) -> Result<()> {
    let partial = path.with_extension("partial");
    OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(mode)
        .open(&partial)?
        .write_all(text.as_bytes())?;

    Ok(fs::rename(partial, path)?)
}
