//! The real probe, run on generated nodes that have faults: three on Castor, and one on Daint.

use std::{path::Path, time::Duration};

use anyhow::{Result, anyhow};
use futures_util::future::try_join_all;
use hpc_portal_probe::{Destination, collect};
use hpc_portal_sandbox::{
    Machine,
    hardware::{FABRIC_CARD, NodeTree},
};
use hpc_portal_shared::hostlist;

use crate::{
    app::App,
    audit::Actor,
    identity::feeds::{self, Purpose},
};

const DAINT_LOGIN_NODES: u16 = 4;
const REPORT_INTERVAL: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(20);

struct Node {
    name: String,
    options: collect::Options,
}

impl Node {
    /// A node whose tree is in the demo's folder.
    fn at(dir: &Path, name: String) -> Self {
        let root = dir.join("nodes").join(&name);
        let options =
            collect::Options { root, timeout: TIMEOUT, mounts: Vec::new(), ignored: Vec::new() };

        Self { name, options }
    }
}

/// Generates a machine's first `count` nodes in `dir`, and starts the task that reports on them.
pub async fn start(app: &App, dir: &Path, machine: Machine, count: u16) -> Result<()> {
    let mut nodes = Vec::new();
    for number in 1..=count {
        nodes.push(create_node(dir, machine, number)?);
    }

    // Daint's record names its login nodes, which would otherwise show as unknown.
    if machine == Machine::Daint {
        for number in 1..=DAINT_LOGIN_NODES {
            let node = Node::at(dir, format!("daint-ln{number:03}"));
            NodeTree::create_for_daint(&node.options.root, &node.name, [36, 38, 35, 37])?;
            nodes.push(node);
        }
    }

    let token = replace_token(app, machine, &nodes).await?;
    let url = app.config.url("").parse()?;
    let portal = Destination::new(url, machine.system().to_owned(), token, None, TIMEOUT)?;

    tokio::spawn(keep_reporting(portal, nodes));
    Ok(())
}

/// Makes a feed token in place of the last start's.
async fn replace_token(app: &App, machine: Machine, nodes: &[Node]) -> Result<String> {
    let token_name = match machine {
        Machine::Castor => "The demo's probes",
        Machine::Daint => "The demo's probes on Daint",
    };
    feeds::revoke_named(&app.db, token_name).await?;

    let names: Vec<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
    let request = feeds::Request {
        purpose: Purpose::Health,
        system: machine.system().into(),
        nodes: hostlist::compress(&names),
        name: token_name.to_owned(),
    };
    request
        .grant(&app.db, Actor::Command("demo"), &app.config.limits)
        .await
        .map_err(|error| anyhow!(error.message))
}

fn create_node(dir: &Path, machine: Machine, number: u16) -> Result<Node> {
    let node = Node::at(dir, machine.node_name(number));

    match machine {
        Machine::Castor => create_for_castor(&node.options.root, &node.name, number)?,
        Machine::Daint => create_for_daint(&node.options.root, &node.name, number)?,
    }
    Ok(node)
}

fn create_for_castor(root: &Path, name: &str, number: u16) -> Result<()> {
    let tree = NodeTree::create(root, name)?;

    match number {
        7 => tree.write(&format!("{FABRIC_CARD}/current_link_width"), "4")?,
        19 => tree.write("sys/class/dmi/id/bios_version", "1.09")?,
        23 => keep_busy(tree)?,
        _ => {}
    }
    Ok(())
}

fn create_for_daint(root: &Path, name: &str, number: u16) -> Result<()> {
    let mut celsius = [0, 3, 1, 4].map(|offset| 52 + offset + u32::from(number) * 5 % 9);
    if number == 4 {
        celsius[2] = 91;
    }

    NodeTree::create_for_daint(root, name, celsius)?;
    Ok(())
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
