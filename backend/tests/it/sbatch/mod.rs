//! The same script, given to real sbatch and to the portal.

mod login;
mod plugins;
mod policy;
mod queued;
mod running;

use hpc_portal_sandbox::Cluster;
use serde_json::json;

use crate::support::{
    cluster::Commands,
    eventually,
    http::{Answer, Caller, JOBS},
};

/// Submits a script as alice, and returns the job's id or sbatch's complaint. The script comes on
/// standard input, as it has no name.
fn submit_by_sbatch(cluster: &Cluster, script: &str) -> Result<String, String> {
    std::fs::write(cluster.home_on_host("alice").join("script"), script).unwrap();
    let last_job = "squeue -h -t all -S -i -o %F | head -n 1";
    let line = format!("sbatch --parsable <script >id && {{ grep . id || {last_job}; }}");

    match cluster.run("alice", &["bash", "-lc", &line]) {
        Ok(id) => Ok(id.trim().to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

/// Submits a script by API, and returns the job's id or the portal's refusal.
async fn submit_by_portal(alice: &Caller, script: &str) -> Result<String, Answer> {
    let answer = alice.post_json(JOBS, &json!({ "script": script })).await;
    answer.json()["id"].as_str().map(str::to_owned).ok_or(answer)
}

async fn wait_for_end(cluster: &Cluster, id: &str) {
    eventually("the job's end", async || {
        cluster.sh("root", &format!("squeue -h -j{id}")).is_empty().then_some(())
    })
    .await;
}

#[derive(Debug, PartialEq)]
struct Outcome {
    /// The job's state and exit code, as scontrol shows them.
    ending: String,
    output: String,
}

/// Waits for a job's end, and reads what it wrote in `folder`.
async fn outcome(cluster: &Cluster, id: &str, folder: &str) -> Outcome {
    wait_for_end(cluster, id).await;

    let show_ending =
        format!("scontrol show job {id} | grep -oE ' (JobState|ExitCode)=[^ ]+' | xargs");
    Outcome {
        ending: cluster.sh("root", &show_ending),
        output: cluster.sh("root", &format!("cat {folder}/slurm-{id}.out")),
    }
}
