//! What the portal asks of Slurm.

use std::time::Duration;

use hpc_portal_sandbox::Release;

use crate::support::{
    cluster::{self, Commands, OwnCluster},
    eventually,
    http::CASTOR,
    portal::{Portal, castor},
    proxy::Proxy,
};

/// A cluster in which alice has so many held jobs, and a portal that reaches it through a proxy.
async fn start_with_held_jobs(name: &str, count: u32) -> (OwnCluster, Proxy, Portal) {
    let cluster = cluster::own(name, Release::V24_11, 2, &[]);
    let submit = format!("seq {count} | xargs -P4 -I{{}} sbatch -Q --hold -J held --wrap=true");
    cluster.sh("alice", &submit);

    let proxy = Proxy::plain(&cluster).await;
    let portal = Portal::start(&castor(&cluster, &proxy.url)).await;
    (cluster, proxy, portal)
}

#[tokio::test]
async fn a_long_queue_is_read_by_its_changes_however_many_watch() {
    let (cluster, proxy, portal) = start_with_held_jobs("load", 120).await;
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

#[tokio::test]
async fn changes_show_while_the_whole_queue_is_read_and_its_older_answer_undoes_none() {
    let (cluster, proxy, portal) = start_with_held_jobs("whole-read", 520).await;
    let alice = portal.sign_in("alice").await;

    let wait_for = async |query: &str, expected: u64| {
        eventually(query, async || {
            let queue = alice.get(&format!("{CASTOR}/queue?{query}")).await.json();
            (queue["total"] == expected).then_some(())
        })
        .await;
    };
    wait_for("state=waiting", 520).await;

    // A new name is no change of state, so only the whole queue brings it.
    proxy.hold_whole_queue(true);
    proxy.forget_requests();
    cluster.sh("root", "scontrol update jobid=500 jobname=renamed; scancel $(seq 1 300)");
    eventually("a whole read", async || (proxy.count("/slurm/v0.0.42/jobs ") > 0).then_some(()))
        .await;

    cluster.sh("alice", "scontrol update jobid=400 jobname=meanwhile; scancel 400");
    cluster.sbatch("alice", "--hold -J newcomer --wrap=true");
    wait_for("state=ended&q=meanwhile", 1).await;
    wait_for("q=newcomer", 1).await;

    proxy.hold_whole_queue(false);
    wait_for("q=renamed", 1).await;
    wait_for("state=ended", 301).await;
    wait_for("state=waiting", 220).await;
    wait_for("state=ended&q=meanwhile", 1).await;
}

#[tokio::test]
async fn a_queue_that_cannot_catch_up_says_so_until_it_has() {
    let (cluster, proxy, portal) = start_with_held_jobs("failed-read", 520).await;
    let alice = portal.sign_in("alice").await;

    let waiting = async || alice.get(&format!("{CASTOR}/queue?state=waiting")).await.json();
    let is_current_at = async |count: u64| {
        let queue = waiting().await;
        (queue["total"] == count && queue["notices"][0].is_null()).then_some(())
    };
    eventually("the queue", async || is_current_at(520).await).await;

    proxy.break_whole_queue(true);
    cluster.sh("root", "scancel $(seq 1 500)");
    eventually("the notice", async || waiting().await["notices"][0].as_str().map(drop)).await;

    proxy.forget_requests();
    while proxy.count("/jobs/state") < 3 {
        let queue = waiting().await;
        assert!(queue["notices"][0].is_string() || queue["total"] == 20, "{queue}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }

    proxy.break_whole_queue(false);
    eventually("the changes", async || is_current_at(20).await).await;
}
