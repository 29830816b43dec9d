//! The real probe on generated nodes, and what the portal makes of its reports.

mod findings;
mod reading;
mod reporting;
mod verdicts;

use std::{fs, path::Path};

use hpc_portal_sandbox::hardware::NodeTree;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::support::{
    eventually,
    http::Caller,
    portal::{EXECUTABLE, Portal},
};

const HEALTH: &str = "/api/v1/systems/castor/health";

/// Runs the probe on the node at `root`, and returns its exit code and all that it printed.
async fn probe(root: &Path, arguments: &[&str]) -> (i32, String) {
    let mut command = tokio::process::Command::new(format!("{EXECUTABLE}-probe"));
    command.arg("--root").arg(root).args(arguments);
    let output = command.output().await.expect("run `cargo build --workspace` first");

    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

/// A portal, and a token with which the probes of Castor's first four nodes report to it.
struct Site {
    portal: Portal,
    admin: Caller,
}

impl Site {
    async fn start(settings: &str) -> Self {
        Self::on(Portal::start(settings).await).await
    }

    async fn on(portal: Portal) -> Self {
        let token =
            portal.run(&["feed-token", "health", "castor", "--nodes", "castor[01-04]"]).unwrap();
        fs::write(portal.path("token"), format!("{token}\r\n")).unwrap();

        Self { admin: portal.api("admin").await, portal }
    }

    /// A caller with the probes' token.
    fn feed(&self) -> Caller {
        let token = fs::read_to_string(self.portal.path("token")).unwrap();
        self.portal.visitor().with_token(token.trim())
    }

    /// Generates a healthy node.
    fn node(&self, name: &str) -> NodeTree {
        NodeTree::create(&self.portal.path(name), name).unwrap()
    }

    async fn send(&self, node: &NodeTree) -> (i32, String) {
        self.send_with(node, &["--url", &self.portal.url]).await
    }

    async fn send_with(&self, node: &NodeTree, more_arguments: &[&str]) -> (i32, String) {
        let token = self.portal.path("token");
        let usual_arguments =
            ["--system", "castor", "--jitter", "0", "--token-file", token.to_str().unwrap()];
        probe(&node.root, &[&usual_arguments, more_arguments].concat()).await
    }

    async fn report(&self, node: &NodeTree) {
        assert_eq!(self.send(node).await, (0, String::new()));
    }

    /// Waits until the findings are these, and returns the board that has them.
    async fn wait_for_findings(&self, wanted: &[&str]) -> Value {
        let mut previous = Vec::new();

        eventually(&format!("{wanted:?}"), async || {
            let board = self.admin.get(HEALTH).await.json();
            let findings = summary(&board);
            if findings != previous {
                println!("{findings:?}");
                previous = findings.clone();
            }
            (findings == wanted).then_some(board)
        })
        .await
    }
}

/// Each finding on a board, as `node severity check`.
fn summary(board: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        ["node", "severity", "check"].map(|key| finding[key].as_str().unwrap()).join(" ")
    };
    board["findings"].as_array().unwrap().iter().map(line).collect()
}

/// Castor's entry in the status of all systems.
async fn castor_status(caller: &Caller) -> Value {
    let status = caller.get("/api/v1/status").await.json();
    let systems = status["items"].as_array().unwrap();
    systems.iter().find(|item| item["system"] == "castor").unwrap().clone()
}

fn in_hours(hours: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_hours(hours)
}

fn hours_ago(hours: i64) -> Timestamp {
    in_hours(-hours)
}
