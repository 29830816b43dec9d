//! Why a job waits, and what the queue and the nodes show meanwhile.

use hpc_portal_sandbox::{Cluster, Release};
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

#[derive(Clone, Copy, PartialEq)]
enum Waiting {
    Helps,
    DoesNotHelp,
}

/// Waits for the job's diagnosis to have `message`, which its page must show too, and returns it.
/// Its cause must start with one of `causes`, which are parted by `|`.
async fn explained(
    caller: &Caller,
    job: &str,
    causes: &str,
    message: &str,
    waiting: Waiting,
) -> Value {
    let diagnosis = caller.diagnosis(job, message).await;
    let cause = diagnosis["cause"].as_str().unwrap();
    assert!(causes.split('|').any(|prefix| cause.starts_with(prefix)), "{diagnosis}");
    assert_eq!(diagnosis["waiting_helps"], waiting == Waiting::Helps, "{diagnosis}");

    let outlook = match waiting {
        Waiting::Helps => "Waiting will help",
        Waiting::DoesNotHelp => "Waiting will not help",
    };
    caller.get(&format!("/systems/castor/jobs/{job}")).await.has(message).has(outlook);

    diagnosis
}

/// Submits a job of alice's that outlasts the test, and returns its id.
fn submit_sleeper(cluster: &Cluster, options: &str) -> String {
    cluster.sbatch("alice", &format!("-t 20 {options} --wrap='sleep 900'"))
}

/// As `submit_sleeper`, and waits until the job runs.
async fn start_sleeper(cluster: &Cluster, options: &str) -> String {
    let id = submit_sleeper(cluster, options);
    cluster.wait_for_state(&id, "RUNNING").await;
    id
}

async fn each_reason_is_explained_with_its_numbers(release: Release) {
    let prompt_scheduler = "SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1";
    let cluster = cluster::own("waiting", release, 2, &[prompt_scheduler]);
    cluster.sh(
        "root",
        "set -e; sacctmgr -Qi add qos few maxtresperuser=gres/gpu=2; sacctmgr -Qi add qos one maxjobsperuser=1
         sacctmgr -Qi modify user alice set qos+=few,one defaultqos=normal; sacctmgr -Qi modify account biology set grptres=cpu=4",
    );

    let portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;

    a_users_gpu_limit_is_explained(&cluster, &alice).await;

    let only_job = start_sleeper(&cluster, "-q one").await;
    let job = submit_sleeper(&cluster, "-q one");
    let message = format!("allows 1 running job at once. Your job {only_job} is running");
    explained(&alice, &job, "QOSMaxJobsPerUserLimit", &message, Waiting::Helps).await;

    a_projects_core_limit_is_explained(&cluster, &alice).await;

    let job = submit_sleeper(&cluster, "--hold");
    explained(&alice, &job, "JobHeldUser", "Release it", Waiting::DoesNotHelp).await;

    let job = submit_sleeper(&cluster, "-p debug -t 45");
    let message = "debug allows 30 min, and the job asks for 45 min";
    explained(&alice, &job, "Partition", message, Waiting::DoesNotHelp).await;

    a_dependency_is_explained(&cluster, &alice, &only_job).await;
    a_place_in_the_queue_is_explained(&cluster, &alice).await;
    maintenance_is_explained(&cluster, &portal, &alice).await;
}

async fn a_users_gpu_limit_is_explained(cluster: &Cluster, alice: &Caller) {
    let first = start_sleeper(cluster, "-q few -G1").await;
    let second = start_sleeper(cluster, "-q few -G1").await;

    let third = submit_sleeper(cluster, "-q few -G1");
    let message = format!("allows 2 GPUs at once. Your jobs {first} and {second} hold 2 GPUs");
    let diagnosis = explained(alice, &third, "QOSMaxGRESPerUser", &message, Waiting::Helps).await;
    assert_eq!(diagnosis["waits_for"], json!([first, second]));

    let too_large = submit_sleeper(cluster, "-q few -G3");
    let message = "this job alone asks for 3 GPUs";
    explained(alice, &too_large, "QOSMaxGRESPerUser", message, Waiting::DoesNotHelp).await;
}

async fn a_projects_core_limit_is_explained(cluster: &Cluster, alice: &Caller) {
    let bobs_job = cluster.sbatch("bob", "-t 20 -c3 --wrap='sleep 900'");
    cluster.wait_for_state(&bobs_job, "RUNNING").await;

    let job = submit_sleeper(cluster, "-A biology -c2");
    let message = "biology allows 4 cores at once. Other people hold 3 cores";
    let diagnosis = explained(alice, &job, "AssocGrpCpuLimit", message, Waiting::Helps).await;
    assert_eq!(diagnosis["waits_for"], json!([]));
}

async fn a_dependency_is_explained(cluster: &Cluster, alice: &Caller, running_job: &str) {
    let job = submit_sleeper(cluster, &format!("-d afterok:{running_job}"));
    let message = format!("Job {running_job} has to succeed first");
    explained(alice, &job, "Dependency", &message, Waiting::Helps).await;

    cluster.sh("alice", &format!("scancel -t PD -q one; scancel {running_job}"));
    let message = format!("Job {running_job} had to succeed, and did not");
    explained(alice, &job, "DependencyNeverSatisfied", &message, Waiting::DoesNotHelp).await;
}

async fn a_place_in_the_queue_is_explained(cluster: &Cluster, alice: &Caller) {
    // Slurm changes its mind between "Priority" and "Resources" for these two jobs.
    let causes = "Resources|Priority";
    let next = submit_sleeper(cluster, "-N2 --exclusive");
    let last = submit_sleeper(cluster, "-N2 --exclusive");

    let diagnosis = explained(alice, &next, causes, "No job is ahead", Waiting::Helps).await;
    assert_eq!(diagnosis["jobs_ahead"], 0);

    let message = "Ahead of it in its partition: 1 job";
    let diagnosis = explained(alice, &last, causes, message, Waiting::Helps).await;
    assert_eq!(diagnosis["waits_for"], json!([next]));

    let page = format!("/systems/castor/jobs/{next}");
    eventually("an estimate", async || {
        alice.get(&page).await.text.contains("That is only an estimate").then_some(())
    })
    .await;
}

async fn maintenance_is_explained(cluster: &Cluster, portal: &Portal, alice: &Caller) {
    cluster.sh("root", "scancel -p gpu");
    let long_job = start_sleeper(cluster, "-t 300").await;
    let short_job = start_sleeper(cluster, "-t 30").await;

    let reserve = "scontrol create reservation reservation=m \
        start=now+2hours duration=60 users=root flags=maint,ignore_jobs nodes=ALL";
    cluster.sh("root", reserve);

    let job = submit_sleeper(cluster, "-t 300");
    let message = "could not finish before maintenance";
    let diagnosis = explained(alice, &job, "ReqNodeNotAvail", message, Waiting::Helps).await;
    assert_has(diagnosis["advice"].as_str().unwrap(), "shorten the job to 1:5");

    let dependent = submit_sleeper(cluster, &format!("-t 300 -d afterok:{short_job}"));
    let calendar = alice.get("/api/v1/calendar").await.expect(200).json();
    let entry = format!("/calendar/{}", calendar["items"][0]["id"].as_str().unwrap());
    let link = |id: &str| format!("/systems/castor/jobs/{id}\"");

    let page = eventually("the job that waits for another", async || {
        Some(alice.get(&entry).await).filter(|page| page.text.contains(&link(&dependent)))
    })
    .await;
    let page = page.has(&link(&long_job)).has(&link(&job)).lacks(&link(&short_job));
    page.has("1 running job whose").has("2 waiting jobs that").has("<small>limit ");
    portal.sign_in("admin").await.get(&entry).await.has(&link(&long_job));
    portal.sign_in("bob").await.get(&entry).await.has("None of the jobs").lacks(&link(&job));
    portal.visitor().get(&entry).await.expect(200).lacks("Affected jobs");
}

async fn read_queue(caller: &Caller, query: &str) -> Value {
    caller.get(&format!("{CASTOR}/queue?{query}")).await.expect(200).json()
}

async fn the_queue_and_the_nodes_are_true(release: Release) {
    let cluster = cluster::own("queue", release, 4, &["MinJobAge=2"]);
    let mut portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    let admin = portal.sign_in("admin").await;
    let visitor = portal.visitor();

    let sweep = "-J sweep -w castor01 -G1 -a 0-9,20-29%2 \
        --wrap='case $SLURM_ARRAY_TASK_ID in 0) exit 1;; 1) ;; *) sleep 900;; esac'";
    let array = cluster.sbatch("alice", sweep);
    let held_jobs = "for i in $(seq 55); do sbatch -Q --hold -p normal -J held-$i --wrap=true; \
        done; sbatch -Q --hold -p normal -c5 -J $'caf\\xe9<b>' --wrap=true";
    cluster.sh("alice", held_jobs);
    cluster.sbatch("bob", "--hold --wrap=true");

    the_queue_is_paged_filtered_and_sorted(&alice, &array).await;
    nodes_out_of_service_have_nothing_free(&cluster, &alice).await;
    each_reader_sees_their_part_of_the_nodes(&alice, &admin, &visitor).await;

    // The counts hold when the controller has forgotten every task.
    cluster.sh("alice", &format!("scancel {array}"));
    eventually("the purge", async || cluster.jobs_named("sweep").is_empty().then_some(())).await;
    portal.restart().await;
    assert_eq!(
        read_queue(&alice, "state=all&q=sweep").await["items"][0]["tasks"],
        json!({ "running": 0, "waiting": 0, "failed": 1, "cancelled": 18, "completed": 1 })
    );
}

async fn the_queue_is_paged_filtered_and_sorted(alice: &Caller, array: &str) {
    let counts =
        json!({ "running": 2, "waiting": 16, "failed": 1, "cancelled": 0, "completed": 1 });
    let queue = eventually("the queue", async || {
        let queue = read_queue(alice, "").await;
        let is_settled = queue["items"][0]["tasks"] == counts && queue["not_shown"] == 1;
        is_settled.then_some(queue)
    })
    .await;
    assert_eq!(queue["total"], 57);
    assert_eq!(queue["pages"], 2);
    assert_eq!(queue["items"][0]["id"], array);

    assert_eq!(read_queue(alice, "page=2").await["items"].as_array().unwrap().len(), 7);
    assert_eq!(read_queue(alice, "partition=normal&q=HELD-5").await["total"], 7);
    assert_eq!(read_queue(alice, "sort=cores").await["items"][0]["name"], "caf\u{fffd}<b>");
    assert_eq!(read_queue(alice, &format!("array={array}&state=running")).await["total"], 2);

    let page = alice.get("/systems/castor/queue?sort=cores&partition=normal").await;
    page.lacks("<b>").lacks("sweep").has("Page 1 of 2");
    alice.get("/systems/castor/queue?sort=sideways").await.expect(400);
    assert_has(&alice.first_event("/live/systems/castor/queue?q=sweep").await, ">1 row. ");
}

/// A node's condition, and its free cores, memory and GPUs.
fn node_summary(node: &Value) -> String {
    let cores = &node["cores"]["free"];
    let memory = &node["memory_mib"]["free"];
    let gpus = &node["gpus"][0]["free"];

    format!("{} {cores} {memory} {gpus}", node["condition"]).replace('"', "")
}

async fn nodes_out_of_service_have_nothing_free(cluster: &Cluster, alice: &Caller) {
    let take_out = "scontrol update node=castor01,castor02 state=drain reason='fan <broken>'; \
        scontrol update node=castor03 state=down reason=x";
    cluster.sh("root", take_out);
    let reserve = "scontrol create reservation reservation=course start=now+1day duration=60 \
        users=alice nodes=castor04";
    cluster.sh("root", reserve);

    eventually("the reservation", async || {
        (alice.get("/systems/castor/reservations/course").await.status == 200).then_some(())
    })
    .await;
    let nodes = eventually("the nodes", async || {
        let nodes = alice.get(&format!("{CASTOR}/nodes")).await.json();
        (nodes["items"][2]["condition"] == "down").then_some(nodes)
    })
    .await;

    let summaries: Vec<String> =
        nodes["items"].as_array().unwrap().iter().map(node_summary).collect();
    assert_eq!(summaries, ["draining 0 0 0", "drained 0 0 0", "down 0 0 0", "idle 12 24000 2"]);
}

async fn each_reader_sees_their_part_of_the_nodes(
    alice: &Caller,
    admin: &Caller,
    visitor: &Caller,
) {
    let draining = alice.get("/systems/castor/nodes/castor01").await;
    draining.has("fan &lt;broken&gt;").has("sweep").lacks("scontrol");

    let overview = visitor.get("/systems/castor/nodes").await;
    overview.has("m2090 GPUs").has(" of 8 free, 6 unavailable").lacks("broken").lacks("course");

    let drained = admin.get("/systems/castor/nodes/castor02").await;
    drained.has("scontrol update NodeName=castor02 State=RESUME");
    admin.get("/systems/castor/nodes/castor04").await.has("State=DRAIN");

    let debug = visitor.get("/systems/castor/partitions/debug").await;
    debug.has("30 min").has("castor02").lacks("castor03");
    visitor.get("/systems/castor/partitions/normal").await.has("no limit");

    alice.get("/systems/castor/reservations/course").await.has("castor04").lacks("castor01");
    visitor.get("/systems/castor/nodes/nope").await.expect(404);
}
