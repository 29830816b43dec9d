//! The real probe, run on generated nodes that have three faults.

use std::{path::Path, time::Duration};

use anyhow::{Result, anyhow};
use hpc_portal_probe::{Destination, collect};
use hpc_portal_sandbox::hardware::{FABRIC_CARD, NodeTree};

use crate::{
    app::App,
    identity::{feeds, feeds::Purpose},
};

const TOKEN_NAME: &str = "The demo's probes";
const EVERY: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(20);

pub async fn start(app: &App, dir: &Path) -> Result<()> {
    feeds::revoke_named(&app.db, TOKEN_NAME).await?;
    let request = feeds::Request {
        purpose: Purpose::Health,
        system: "castor".to_owned(),
        nodes: "castor[01-32]".to_owned(),
        name: TOKEN_NAME.to_owned(),
    };
    let token = request
        .grant(&app.db, crate::audit::Actor::Command("demo"), &app.config.limits)
        .await
        .map_err(|error| anyhow!(error.message))?;
    let portal =
        Destination::new(app.config.url("").parse()?, request.system, token, None, TIMEOUT)?;
    let mut nodes: Vec<(String, collect::Options)> = Vec::new();
    for number in 1..=32 {
        let name = format!("castor{number:02}");
        let tree = NodeTree::create(&dir.join("nodes").join(&name), &name)?;
        nodes.push((
            name,
            collect::Options {
                root: tree.root.clone(),
                timeout: TIMEOUT,
                mounts: Vec::new(),
                ignored: Vec::new(),
            },
        ));
        match number {
            7 => tree.write(&format!("{FABRIC_CARD}/current_link_width"), "4")?,
            19 => tree.write("sys/class/dmi/id/bios_version", "1.09")?,
            23 => {
                tree.write("proc/loadavg", "1.02 1.01 1.00 2/213 4300")?;
                tree.burn()?;
                std::thread::spawn(move || {
                    while tree.burn().is_ok() {
                        std::thread::sleep(Duration::from_millis(50))
                    }
                });
            }
            _ => {}
        }
    }
    tokio::spawn(async move {
        loop {
            let report = |(name, options): (String, collect::Options)| async {
                let name = name;
                let inventory =
                    tokio::task::spawn_blocking(move || collect::inventory(&options)).await?;
                portal.send(&name, &inventory).await
            };
            if let Err(cause) =
                futures_util::future::try_join_all(nodes.iter().cloned().map(report)).await
            {
                tracing::warn!("a demo probe failed: {cause:#}");
            }
            tokio::time::sleep(EVERY).await;
        }
    });
    Ok(())
}
