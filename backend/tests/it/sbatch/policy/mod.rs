//! The checks' verdict against Slurm's, under a site's policies.

mod cases;
mod differential;
mod fate;
mod random_job;
mod random_site;
mod verdict;

use hpc_portal_sandbox::Cluster;

use crate::support::{
    cluster::Commands,
    eventually,
    http::{CASTOR, Caller},
};

/// With this setting the scheduler looks at the whole queue each second, so that a job's fate is soon known.
const QUICK_SCHEDULER: &str =
    "SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1";

/// Runs `sacctmgr` lines and then `scontrol` lines, and returns when Slurm and the portal know them.
async fn set_policy(cluster: &Cluster, caller: &Caller, accounting: &[String], control: &[String]) {
    let script = |program: &str, lines: &[String]| {
        let commands = lines.iter().map(|line| format!("{program} {line}\n"));
        format!("set -e\n{}", commands.collect::<String>())
    };

    // Changes reach the controller in order, and the portal reads all partitions at once.
    cluster.sh("root", &script("sacctmgr -Qi", accounting));
    cluster.sh("root", "sacctmgr -Qi add qos last");
    eventually("the controller to know the QOS", async || {
        cluster.sh("root", "scontrol show assoc_mgr flags=qos").contains("QOS=last(").then_some(())
    })
    .await;

    cluster.sh("root", &script("scontrol", control));
    cluster.sh("root", "scontrol create partition=last nodes=castor01 state=drain");
    eventually("the portal to know the partitions", async || {
        let partitions = caller.get(&format!("{CASTOR}/partitions")).await.text;
        let nodes = caller.get(&format!("{CASTOR}/nodes")).await.text;
        [partitions, nodes].iter().all(|list| list.contains("\"last\"")).then_some(())
    })
    .await;
}
