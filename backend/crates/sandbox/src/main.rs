//! `hpc-portal-sandbox DIR NODES [APP...]` runs the cluster with its sshd, and no portal, until SIGTERM or
//! SIGINT. Once it is ready, it prints one line of JSON that says how to reach it.

use anyhow::{Context, Result};
use hpc_portal_sandbox::{App, Cluster, Options, Release, Sshd, has_separate_users};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let argument = |position: usize| {
        std::env::args().nth(position).context("usage: hpc-portal-sandbox DIR NODES [APP...]")
    };
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;

    for name in std::env::args().skip(3) {
        Release::V24_11.fetch_app(name.parse::<App>().map_err(anyhow::Error::msg)?)?;
    }

    let cluster = Cluster::start(&Options {
        release: Release::V24_11,
        state_dir: std::path::absolute(argument(1)?)?,
        nodes: argument(2)?.parse().context("NODES is a number")?,
        extra_settings: Vec::new(),
    })?;
    let sshd = if has_separate_users() { Some(cluster.start_sshd()?) } else { None };
    println!("{}", connection_details(&cluster, sshd)?);

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    cluster.stop()
}

fn connection_details(cluster: &Cluster, sshd: Option<Sshd>) -> Result<Value> {
    let ssh = sshd.map(|Sshd { port, ca_key_file, host_key }| {
        json!({ "port": port, "ca_key_file": ca_key_file, "host_key": host_key })
    });

    Ok(json!({
        "url": cluster.slurmrestd_url(),
        "socket": cluster.slurmrestd_socket(),
        "jwt_key_file": cluster.jwt_key_file(),
        "passwd_file": cluster.passwd_file(),
        "login": cluster.login_script(),
        "sftp_command": cluster.sftp_command(),
        "root": cluster.root_on_host()?,
        "ssh": ssh,
    }))
}
