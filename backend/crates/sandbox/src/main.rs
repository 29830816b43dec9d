//! `hpc-portal-sandbox DIR NODES` runs the cluster with its sshd, and no portal, until SIGTERM or
//! SIGINT. Once it is ready, it prints one line of JSON that says how to reach it.

use anyhow::{Context, Result};
use hpc_portal_sandbox::{Cluster, Options, Release};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let argument = |position: usize| {
        std::env::args().nth(position).context("usage: hpc-portal-sandbox DIR NODES")
    };
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let cluster = Cluster::start(&Options {
        release: Release::V24_11,
        state_dir: std::path::absolute(argument(1)?)?,
        nodes: argument(2)?.parse().context("NODES is a number")?,
        extra_settings: Vec::new(),
    })?;
    let ssh = hpc_portal_sandbox::has_separate_users().then(|| cluster.start_sshd()).transpose()?;
    let ssh = ssh.map(|it| serde_json::json!({ "port": it.port, "ca_key_file": it.ca_key_file, "host_key": it.host_key }));
    println!(
        "{}",
        serde_json::json!({
            "url": cluster.slurmrestd_url(),
            "socket": cluster.slurmrestd_socket(),
            "jwt_key_file": cluster.jwt_key_file(),
            "passwd_file": cluster.passwd_file(),
            "login": cluster.login_script(),
            "ssh": ssh,
        })
    );
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    cluster.stop()
}
