//! The real probe, run on generated nodes that have three faults.

use std::{path::Path, time::Duration};

use anyhow::{Result, anyhow};
use futures_util::future::try_join_all;
use hpc_portal_probe::{Destination, collect};
use hpc_portal_sandbox::hardware::{FABRIC_CARD, NodeTree};

use crate::{
    app::App,
    audit::Actor,
    identity::feeds::{self, Purpose},
};

const SYSTEM: &str = "castor";
const TOKEN_NAME: &str = "The demo's probes";
const REPORT_INTERVAL: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(20);

struct Node {
    name: String,
    options: collect::Options,
}

/// Generates the nodes in `dir`, and starts the task that reports on them.
pub async fn start(app: &App, dir: &Path) -> Result<()> {
    let token = replace_token(app).await?;
    let url = app.config.url("").parse()?;
    let portal = Destination::new(url, SYSTEM.to_owned(), token, None, TIMEOUT)?;

    let mut nodes = Vec::new();
    for number in 1..=32 {
        nodes.push(create_node(dir, number)?);
    }

    tokio::spawn(keep_reporting(portal, nodes));
    Ok(())
}

/// Makes a feed token in place of the last start's.
async fn replace_token(app: &App) -> Result<String> {
    feeds::revoke_named(&app.db, TOKEN_NAME).await?;

    let request = feeds::Request {
        purpose: Purpose::Health,
        system: SYSTEM.into(),
        nodes: "castor[01-32]".to_owned(),
        name: TOKEN_NAME.to_owned(),
    };
    request
        .grant(&app.db, Actor::Command("demo"), &app.config.limits)
        .await
        .map_err(|error| anyhow!(error.message))
}

fn create_node(dir: &Path, number: u32) -> Result<Node> {
    let name = format!("castor{number:02}");
    let tree = NodeTree::create(&dir.join("nodes").join(&name), &name)?;
    let options = collect::Options {
        root: tree.root.clone(),
        timeout: TIMEOUT,
        mounts: Vec::new(),
        ignored: Vec::new(),
    };

    match number {
        7 => tree.write(&format!("{FABRIC_CARD}/current_link_width"), "4")?,
        19 => tree.write("sys/class/dmi/id/bios_version", "1.09")?,
        23 => keep_busy(tree)?,
        _ => {}
    }
    Ok(Node { name, options })
}

/// Gives the node a load, and a process whose use of the processor goes on growing.
fn keep_busy(tree: NodeTree) -> Result<()> {
    tree.write("proc/loadavg", "1.02 1.01 1.00 2/213 4300")?;
    tree.burn()?;

    std::thread::spawn(move || {
        while tree.burn().is_ok() {
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    Ok(())
}

async fn keep_reporting(portal: Destination, nodes: Vec<Node>) {
    loop {
        let reports = nodes.iter().map(|node| report(&portal, node));
        if let Err(cause) = try_join_all(reports).await {
            tracing::warn!("a demo probe failed: {cause:#}");
        }

        tokio::time::sleep(REPORT_INTERVAL).await;
    }
}

async fn report(portal: &Destination, node: &Node) -> Result<()> {
    let options = node.options.clone();
    let inventory = tokio::task::spawn_blocking(move || collect::inventory(&options)).await?;

    portal.send(&node.name, &inventory).await
}
