//! What the portal asks of Slurm.

use hpc_portal_sandbox::Release;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::CASTOR,
    portal::{Portal, castor},
    proxy::Proxy,
};

#[tokio::test]
async fn a_long_queue_is_read_by_its_changes_however_many_watch() {
    let cluster = cluster::own("load", Release::V24_11, 2, &[]);
    cluster.sh("alice", "for i in $(seq 120); do sbatch -Q --hold -J held --wrap=true; done");
    let proxy = Proxy::plain(&cluster).await;
    let portal = Portal::start(&castor(&cluster, &proxy.url)).await;
    let alice = portal.sign_in("alice").await;

    let queue_length = async |query: &str| {
        alice.get(&format!("{CASTOR}/queue?{query}")).await.json()["total"].as_u64().unwrap()
    };
    let wait_for_polls = async |count: usize| {
        let before = proxy.count("/nodes");
        eventually("some polls", async || (proxy.count("/nodes") >= before + count).then_some(()))
            .await;
    };

    wait_for_polls(3).await;
    assert_eq!(queue_length("").await, 120);

    let streams = [
        "/live/jobs",
        "/live/overview",
        "/live/systems/castor/queue",
        "/live/systems/castor/nodes",
        "/live/systems/castor/jobs/1",
    ];
    let mut tabs = Vec::new();
    for path in streams.repeat(8) {
        tabs.push(alice.stream(path).await);
    }

    proxy.forget_requests();
    wait_for_polls(4).await;
    let polls = proxy.count("/nodes") + 1;
    let job_calls = proxy.count("/job");
    assert!(job_calls <= polls + 1, "{job_calls} calls about jobs in {polls} polls");
    assert!(proxy.count("/jobs/state") >= 3);
    assert_eq!(proxy.count("/associations"), 0);
    assert_eq!(queue_length("").await, 120, "an unchanged queue is not an empty one");

    let array = cluster.sbatch("alice", "-J fresh -a 1-4%2 --wrap='sleep 900'");
    cluster.sh("alice", "scancel 2 3");
    eventually("the changes", async || {
        let running_tasks = queue_length(&format!("array={array}&state=running")).await;
        (running_tasks == 2 && queue_length("").await == 119).then_some(())
    })
    .await;

    cluster.sh("alice", &format!("scancel {array}"));
    eventually("its end", async || (queue_length("").await == 118).then_some(())).await;
    assert!(proxy.count("/slurm/v0.0.42/jobs ") <= 1);
}
