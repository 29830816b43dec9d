//! `hpc-portal demo --lived-in`.

use std::path::Path;

use serde_json::{Value, json};

use super::{Demo, demo_command, wait_for_cluster_to_end};
use crate::support::{eventually, http::Caller};

const SYSTEMS: [&str; 2] = ["castor", "daint"];

async fn start(state: &Path) -> Demo {
    let mut command = demo_command(state);
    command.arg("--lived-in");
    Demo::start(command, state).await
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

async fn read(caller: &Caller, path: &str) -> Value {
    caller.get(&format!("/api/v1/{path}")).await.expect(200).json()
}

/// Waits until the system has a job of this name in this state, and returns it.
async fn job(caller: &Caller, system: &str, name: &str, state: &str) -> Value {
    eventually(&format!("{name} to be {state} on {system}"), async || {
        let jobs = read(caller, &format!("systems/{system}/jobs?state={state}")).await;
        let is_real = |job: &&Value| job["name"] == name && job["comment"].is_null();
        list(&jobs["items"]).iter().find(is_real).cloned()
    })
    .await
}

async fn assert_work_goes_on(alice: &Caller) {
    for (system, name) in [("castor", "lysozyme-md"), ("daint", "surrogate-train")] {
        job(alice, system, name, "RUNNING").await;
        job(alice, system, name, "PENDING").await;
    }
    assert_eq!(job(alice, "daint", "global-storms", "PENDING").await["user"], "dana");
}

async fn assert_own_gpu_job_runs(alice: &Caller, system: &str) {
    let script = "#!/bin/bash\n#SBATCH -J mine --gpus-per-node=2 --exclusive\nmodule load job-report\njob-report";
    let path = format!("/api/v1/systems/{system}/jobs");
    alice.post_json(&path, &json!({ "script": script })).await.expect(201);

    // Every example job that could be in its way runs for longer than this waits.
    let id = job(alice, system, "mine", "COMPLETED").await["id"].clone();
    alice.get(&format!("{path}/{}/output", id.as_str().unwrap())).await.has("GPUs 0,1");
}

async fn assert_history_is_there(alice: &Caller) {
    let usage = read(alice, "usage").await;
    let busy_days =
        list(&usage["days"]).iter().filter(|day| day["used"]["gpu_hours"].as_f64() > Some(10.0));
    assert!(busy_days.count() >= 27, "{usage}");

    for system in SYSTEMS {
        let is_wanted =
            |standing: &&Value| standing["system"] == system && standing["project"] == "hp2c";
        let grant = &list(&usage["standings"]).iter().find(is_wanted).unwrap()["limits"][0];
        let used_share = grant["used"].as_f64().unwrap() / grant["most"].as_f64().unwrap();
        assert!((0.35..0.6).contains(&used_share), "{grant}");

        let utilisation = read(alice, &format!("systems/{system}/utilisation")).await;
        assert!(list(&utilisation["days"]).iter().all(|day| day["gpus_percent"].is_number()));
    }

    let status = read(alice, "status").await;
    let daint = list(&status["items"]).iter().find(|item| item["system"] == "daint").unwrap();
    let scratch =
        list(&daint["parts"]).iter().find(|part| part["id"] == "/capstor/scratch").unwrap();
    let past_days = &list(&scratch["days"])[..89];
    let days_in = |state: &str| past_days.iter().filter(|day| day["state"] == state).count();
    assert_eq!([days_in("up"), days_in("down")], [88, 1]);
}

async fn assert_the_tours_script_has_a_fix(alice: &Caller) {
    let file = "/api/v1/systems/castor/files/content?path=/home/alice/lysozyme/first-try.sh";
    let script = alice.get(file).await.expect(200).text;

    let draft = json!({ "script": script });
    let check = alice.post_json("/api/v1/systems/castor/jobs/check", &draft).await;
    check.expect(200).has("Use --gpus-per-node=2");
}

async fn regressed_benchmarks(caller: &Caller) -> Vec<String> {
    let mut titles = Vec::new();

    for system in SYSTEMS {
        let benchmarks = read(caller, &format!("systems/{system}/benchmarks")).await;
        let unsteady =
            list(&benchmarks["trends"]).iter().filter(|trend| trend["verdict"] != "steady");
        titles.extend(
            unsteady.map(|trend| format!("{system}: {} {}", trend["title"], trend["verdict"])),
        );
    }
    titles
}

/// How many generated jobs accounting has for alice, and how many benchmark runs and posts there are.
async fn amounts(alice: &Caller) -> [usize; 3] {
    let history = alice.get("/api/v1/history.csv").await.expect(200).text;
    let is_generated = |row: &&str| row.contains("lysozyme-md") && row.contains("COMPLETED");
    let benchmarks = read(alice, "systems/daint/benchmarks").await;

    [
        history.lines().filter(is_generated).count(),
        benchmarks["total"].as_u64().unwrap() as usize,
        list(&read(alice, "news").await["items"]).len(),
    ]
}

#[tokio::test]
async fn it_opens_on_a_centre_at_work_and_a_second_start_repeats_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let state = dir.path();
    let mut demo = start(state).await;
    let alice = demo.api("alice");

    assert_work_goes_on(&alice).await;
    for system in SYSTEMS {
        assert_own_gpu_job_runs(&alice, system).await;
    }

    let failed = job(&alice, "daint", "surrogate-large-batch", "FAILED").await;
    let analysis =
        format!("/api/v1/systems/daint/jobs/{}/analysis", failed["id"].as_str().unwrap());
    alice.get(&analysis).await.has("gpu_memory");

    assert_history_is_there(&alice).await;
    assert_the_tours_script_has_a_fix(&alice).await;
    let regressed = regressed_benchmarks(&alice).await;
    assert_eq!(regressed, [r#"daint: "NCCL all_reduce bus bandwidth" "regressed""#]);

    alice.get("/api/v1/systems/daint/files?path=/users/alice/surrogate").await.has("README.md");
    assert_eq!(read(&demo.api("editor"), "me").await["role"], "editor");

    let before = amounts(&alice).await;
    assert!(before[0] > 20 && before[1] > 120, "{before:?}");

    demo.process.kill().await.unwrap();
    wait_for_cluster_to_end(state).await;

    let demo = start(state).await;
    let alice = demo.api("alice");
    assert_eq!(amounts(&alice).await, before);
    assert_work_goes_on(&alice).await;
    demo.terminate().await;
}
