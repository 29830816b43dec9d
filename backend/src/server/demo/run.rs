use std::{
    collections::BTreeMap,
    fs,
    fs::{DirBuilder, File, OpenOptions},
    io::Write,
    net::SocketAddr,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, value_parser};
use hpc_portal_base::{config, config::Config, secret, text_file};
use hpc_portal_sandbox as sandbox;
use hpc_portal_sandbox::{Cluster, Release, Sshd};
use serde_json::json;
use tokio::net::TcpListener;

use super::{EXAMPLE_SITE, content, probes, storage};
use crate::{
    app::{App, Demo},
    identity::{
        tokens,
        tokens::{Scopes, new::NewToken},
    },
    people::sign_in::demo::ACCOUNTS,
    server::lifecycle,
};

const TOKEN_NAME: &str = "demo.json";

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
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&dir)
        .with_context(|| format!("cannot create {}", dir.display()))?;
    let lock = File::create(dir.join("demo.lock"))?;
    ensure!(
        lock.try_lock().is_ok(),
        "a demo is already running in {}; stop it, or choose another --state",
        dir.display()
    );
    // Scripts take this file as the sign that the demo is ready.
    let ready_file = dir.join("demo.json");
    fs::remove_file(&ready_file).ok();

    let listener = listen(arguments.listen).await?;
    let cluster = start_slurm(&arguments, &dir).await;
    write_slurm_script(&dir, cluster.as_ref().ok())?;
    let config = configure(&dir, listener.local_addr()?, cluster.as_ref().ok())?;
    let secret = secret::generate();
    let slurm = cluster.as_ref().map(|_| arguments.slurm.to_string()).map_err(String::clone);
    let url = config.url("");
    let sign_in_url = config.url(&format!("/auth/demo/{secret}"));
    let app = lifecycle::open(config, Some(Demo { secret, slurm })).await?;
    content::publish(&app, cluster.as_ref().ok()).await?;
    probes::start(&app, &dir).await?;
    if let Ok(cluster) = &cluster {
        storage::plant_old_files(cluster)?;
        tokio::spawn(storage::feed_quotas(app.clone(), cluster.state_dir().to_owned()));
    }
    let details = json!({ "url": url, "sign_in_url": sign_in_url, "slurm": dir.join("slurm"), "tokens": new_tokens(&app).await? });

    let served = lifecycle::serve(&app, listener, || {
        write_private(&ready_file, &format!("{details:#}\n"), 0o600)?;
        println!("\nThe demo is ready. Open this link to sign in:\n\n    {sign_in_url}\n");
        println!("API tokens are in {}. Ctrl-C stops everything.", ready_file.display());
        Ok(())
    })
    .await;
    fs::remove_file(&ready_file).ok();
    if let Ok(cluster) = cluster {
        println!("Stopping Slurm…");
        tokio::task::spawn_blocking(move || cluster.stop()).await??;
    }
    served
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

/// The cluster, or why there is none.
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
        eprintln!("\nSlurm could not start, so the demo serves the site without jobs:\n{cause:#}\nMend that, and start the demo again.");
        format!("{cause:#}")
    })
}

fn write_slurm_script(dir: &Path, cluster: Option<&Cluster>) -> Result<()> {
    let script = match cluster {
        Some(cluster) => fs::read_to_string(cluster.login_script())?,
        None => "#!/bin/sh\necho 'This demo runs without Slurm.' >&2\nexit 1\n".to_owned(),
    };
    write_private(&dir.join("slurm"), &script, 0o700)
}

/// The file appears whole or not at all.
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

fn configure(dir: &Path, listen: SocketAddr, cluster: Option<&Cluster>) -> Result<Config> {
    let site = EXAMPLE_SITE.get_file("site.toml").context("the example site has no site.toml")?;
    let mut settings =
        json!({ "site": text_file::toml(site.contents())?, "server": { "listen": listen } });
    if let Some(cluster) = cluster {
        settings["clusters"]["castor"] = json!({
            "url": cluster.slurmrestd_url(),
            "jwt_key_file": cluster.jwt_key_file(),
            "poll_user": "portal",
            "poll_seconds": 1,
            "default_partition": "gpu",
            "benchmark_user": "bench",
            "benchmarks": { "netpipe": { "setup": sandbox::NETPIPE_SETUP } },
        });
        let plugin: serde_json::Value = toml::from_str(sandbox::PLUGIN_OPTIONS)?;
        settings["clusters"]["castor"]["plugin_options"] = plugin["plugin_options"].clone();

        let has_client = std::process::Command::new("ssh").arg("-V").output().is_ok();
        if has_client && sandbox::has_separate_users() {
            let Sshd { port, ca_key_file, host_key } = cluster.start_sshd()?;
            settings["clusters"]["castor"]["ssh"] = json!({ "host": "127.0.0.1", "port": port, "ca_key_file": ca_key_file, "host_keys": [host_key] });
        } else {
            settings["clusters"]["castor"]["sftp_command"] = json!(cluster.sftp_command());
        }
    }
    // No overrides: variables meant for a real portal must not point the demo at its database.
    config::from_table(toml::Table::try_from(settings)?, [], dir)
}

/// A token for each account, in place of the last start's.
async fn new_tokens(app: &App) -> Result<BTreeMap<&'static str, String>> {
    let mut secrets = BTreeMap::new();
    for account in &ACCOUNTS {
        let person = account.person(&app.db).await?;
        for old in tokens::store::list(&app.db, &person)
            .await?
            .iter()
            .filter(|token| token.name == TOKEN_NAME)
        {
            tokens::store::revoke(&app.db, &person, old).await?;
        }

        let create = async {
            let new = NewToken::new(&app.config.auth, TOKEN_NAME, 30)?;
            tokens::store::create(&app.db, &person, &new, &Scopes::all()).await
        };
        secrets.insert(account.name, create.await.map_err(|error| anyhow!(error.message))?);
    }
    Ok(secrets)
}
