//! Why a job waits, and what the queue and the nodes show meanwhile.

use hpc_portal_sandbox::Release;
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{CASTOR, Caller},
    on_both_releases,
    portal::Portal,
};

on_both_releases!(each_reason_is_explained_with_its_numbers, the_queue_and_the_nodes_are_true);

/// Waits for the diagnosis to say `says`, on the page too.
async fn explained(caller: &Caller, job: &str, cause: &str, says: &str, helps: bool) -> Value {
    let it = caller.diagnosis(job, says).await;
    let code = it["cause"].as_str().unwrap();
    assert!(cause.split('|').any(|cause| code.starts_with(cause)), "{it}");
    assert_eq!(it["waiting_helps"], helps, "{it}");
    caller.get(&format!("/systems/castor/jobs/{job}")).await.has(says).has(if helps {
        "Waiting will help"
    } else {
        "Waiting will not help"
    });
    it
}

async fn each_reason_is_explained_with_its_numbers(release: Release) {
    let cluster = cluster::own(
        "waiting",
        release,
        2,
        &["SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1"],
    );
    cluster.sh(
        "root",
        "set -e; sacctmgr -Qi add qos few maxtresperuser=gres/gpu=2; sacctmgr -Qi add qos one maxjobsperuser=1
         sacctmgr -Qi modify user alice set qos+=few,one defaultqos=normal; sacctmgr -Qi modify account biology set grptres=cpu=4",
    );
    let portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    let sleeper =
        |options: &str| cluster.sbatch("alice", &format!("-t 20 {options} --wrap='sleep 900'"));
    let running = async |id: String| {
        cluster.wait_for_state(&id, "RUNNING").await;
        id
    };

    let first = running(sleeper("-q few -G1")).await;
    let second = running(sleeper("-q few -G1")).await;
    let it = explained(
        &alice,
        &sleeper("-q few -G1"),
        "QOSMaxGRESPerUser",
        &format!("allows 2 GPUs at once. Your jobs {first} and {second} hold 2 GPUs"),
        true,
    )
    .await;
    assert_eq!(it["waits_for"], json!([first, second]));
    explained(
        &alice,
        &sleeper("-q few -G3"),
        "QOSMaxGRESPerUser",
        "this job alone asks for 3 GPUs",
        false,
    )
    .await;
    let only = running(sleeper("-q one")).await;
    explained(
        &alice,
        &sleeper("-q one"),
        "QOSMaxJobsPerUserLimit",
        &format!("allows 1 running job at once. Your job {only} is running"),
        true,
    )
    .await;
    running(cluster.sbatch("bob", "-t 20 -c3 --wrap='sleep 900'")).await;
    let it = explained(
        &alice,
        &sleeper("-A biology -c2"),
        "AssocGrpCpuLimit",
        "biology allows 4 cores at once. Other people hold 3 cores",
        true,
    )
    .await;
    assert_eq!(it["waits_for"], json!([]));

    explained(&alice, &sleeper("--hold"), "JobHeldUser", "Release it", false).await;
    explained(
        &alice,
        &sleeper("-p debug -t 45"),
        "Partition",
        "debug allows 30 min, and the job asks for 45 min",
        false,
    )
    .await;
    let after = sleeper(&format!("-d afterok:{only}"));
    explained(&alice, &after, "Dependency", &format!("Job {only} has to succeed first"), true)
        .await;
    cluster.sh("alice", &format!("scancel -t PD -q one; scancel {only}"));
    explained(
        &alice,
        &after,
        "DependencyNeverSatisfied",
        &format!("Job {only} had to succeed, and did not"),
        false,
    )
    .await;

    // Slurm changes its mind between "Priority" and "Resources" for these two.
    let next = sleeper("-N2 --exclusive");
    let last = sleeper("-N2 --exclusive");
    let it = explained(&alice, &next, "Resources|Priority", "No job is ahead", true).await;
    assert_eq!(it["jobs_ahead"], 0);
    let it =
        explained(&alice, &last, "Priority|Resources", "Ahead of it in its partition: 1 job", true)
            .await;
    assert_eq!(it["waits_for"], json!([next]));
    let page = format!("/systems/castor/jobs/{next}");
    eventually("an estimate", async || {
        alice.get(&page).await.text.contains("That is only an estimate").then_some(())
    })
    .await;

    cluster.sh("root", "scancel -p gpu; scontrol create reservation reservation=m start=now+2hours duration=60 users=root flags=maint nodes=ALL");
    let it = explained(
        &alice,
        &sleeper("-t 300"),
        "ReqNodeNotAvail",
        "could not finish before maintenance",
        true,
    )
    .await;
    assert_has(it["advice"].as_str().unwrap(), "shorten the job to 1:5");
}

async fn the_queue_and_the_nodes_are_true(release: Release) {
    let cluster = cluster::own("queue", release, 4, &["MinJobAge=2"]);
    let portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    let admin = portal.sign_in("admin").await;
    let visitor = portal.visitor();
    let array = cluster.sbatch("alice", "-J sweep -w castor01 -G1 -a 0-9,20-29%2 --wrap='case $SLURM_ARRAY_TASK_ID in 0) exit 1;; 1) ;; *) sleep 900;; esac'");
    cluster.sh("alice", "for i in $(seq 55); do sbatch -Q --hold -p normal -J held-$i --wrap=true; done; sbatch -Q --hold -p normal -c5 -J $'caf\\xe9<b>' --wrap=true");
    cluster.sbatch("bob", "--hold --wrap=true");
    let queue =
        async |query: &str| alice.get(&format!("{CASTOR}/queue?{query}")).await.expect(200).json();
    let counts =
        json!({ "running": 2, "waiting": 16, "failed": 1, "cancelled": 0, "completed": 1 });
    let all = eventually("the queue", async || {
        Some(queue("").await).filter(|it| it["items"][0]["tasks"] == counts && it["not_shown"] == 1)
    })
    .await;
    assert_eq!(
        [&all["total"], &all["pages"], &all["items"][0]["id"]],
        [&json!(57), &json!(2), &json!(array)]
    );
    assert_eq!(queue("page=2").await["items"].as_array().unwrap().len(), 7);
    assert_eq!(queue("partition=normal&q=HELD-5").await["total"], 7);
    assert_eq!(queue("sort=cores").await["items"][0]["name"], "caf\u{fffd}<b>");
    assert_eq!(queue(&format!("array={array}&state=running")).await["total"], 2);
    alice
        .get("/systems/castor/queue?sort=cores&partition=normal")
        .await
        .lacks("<b>")
        .lacks("sweep")
        .has("Page 1 of 2");
    alice.get("/systems/castor/queue?sort=sideways").await.expect(400);
    assert_has(&alice.first_event("/live/systems/castor/queue?q=sweep").await, "\"total\":1,");

    cluster.sh("root", "scontrol update node=castor01,castor02 state=drain reason='fan <broken>'; scontrol update node=castor03 state=down reason=x");
    cluster.sh("root", "scontrol create reservation reservation=course start=now+1day duration=60 users=alice nodes=castor04");
    eventually("the reservation", async || {
        (alice.get("/systems/castor/reservations/course").await.status == 200).then_some(())
    })
    .await;
    let read = async || alice.get(&format!("{CASTOR}/nodes")).await.json();
    let nodes = eventually("the nodes", async || {
        Some(read().await).filter(|it| it["items"][2]["condition"] == "down")
    })
    .await;
    let line = |it: &Value| {
        format!(
            "{} {} {} {}",
            it["condition"], it["cores"]["free"], it["memory_mib"]["free"], it["gpus"][0]["free"]
        )
        .replace('"', "")
    };
    assert_eq!(
        nodes["items"].as_array().unwrap().iter().map(line).collect::<Vec<_>>(),
        ["draining 0 0 0", "drained 0 0 0", "down 0 0 0", "idle 12 24000 2"]
    );
    alice
        .get("/systems/castor/nodes/castor01")
        .await
        .has("fan &lt;broken&gt;")
        .has("sweep")
        .lacks("scontrol");
    visitor
        .get("/systems/castor/nodes")
        .await
        .has("m2090 GPUs")
        .has(" of 8 free, 6 unavailable")
        .lacks("broken")
        .lacks("course");
    admin
        .get("/systems/castor/nodes/castor02")
        .await
        .has("scontrol update NodeName=castor02 State=RESUME");
    admin.get("/systems/castor/nodes/castor04").await.has("State=DRAIN");
    visitor
        .get("/systems/castor/partitions/debug")
        .await
        .has("30 min")
        .has("castor02")
        .lacks("castor03");
    visitor.get("/systems/castor/partitions/normal").await.has("no limit");
    alice.get("/systems/castor/reservations/course").await.has("castor04").lacks("castor01");
    visitor.get("/systems/castor/nodes/nope").await.expect(404);

    // The counts hold when the controller has forgotten every task.
    cluster.sh("alice", &format!("scancel {array}"));
    let is_gone = async || cluster.jobs_named("sweep").is_empty().then_some(());
    eventually("the purge", is_gone).await;
    let mut portal = portal;
    portal.restart().await;
    assert_eq!(
        queue("state=all&q=sweep").await["items"][0]["tasks"],
        json!({ "running": 0, "waiting": 0, "failed": 1, "cancelled": 18, "completed": 1 })
    );
}
