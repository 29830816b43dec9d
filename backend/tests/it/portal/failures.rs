//! Why a job failed, and how efficient it was.

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::JOBS,
    on_both_releases,
    portal::Portal,
};

on_both_releases!(each_failure_is_named_and_its_fix_works);

async fn each_failure_is_named_and_its_fix_works(release: Release) {
    let cluster = cluster::own(
        "failures",
        release,
        3,
        &["JobAcctGatherParams=OverMemoryKill", "JobAcctGatherFrequency=task=1", "JobRequeue=0"],
    );
    let portal = Portal::on(&cluster).await;
    let page = portal.sign_in("alice").await;
    let alice = page.api().await;
    portal
        .api("admin")
        .await
        .publish(
            "software",
            "castor",
            &json!({ "packages": [{ "name": "hello", "modules": ["hello/1.0"] }] }),
        )
        .await;
    let run = async |options: &str, body: &str| {
        alice.submit(&format!("#!/bin/bash\n#SBATCH -x castor03 {options}\n{body}")).await
    };
    let hog = "x=$(head -c 40M /dev/zero | tr '\\0' a); sleep 4";

    let late = run("-t 1", "sleep 900").await;
    let lost = alice.submit("#!/bin/sh\n#SBATCH -w castor03\nsleep 900").await;
    let busy =
        run("-c2 -G1 --mem=1G", &format!("{hog}; timeout 2 sh -c 'while :; do :; done'; true"))
            .await;
    let memory = run("--mem=30M", hog).await;
    let command = run("", "echo starting; hello").await;
    let unwritable = cluster.sbatch("alice", "-x castor03 -o /proc/none/log --wrap=true");
    let cases = [
        (memory.clone(), "host_memory", "than the 30 MiB that it asked for", false),
        (command.clone(), "command_not_found", "hello: command not found", true),
        (unwritable.clone(), "output_not_writable", "output at /proc/none/log", false),
        (run("", "module load nonesuch").await, "module_not_found", "nonesuch", true),
        (run("", "echo x >/dev/full").await, "no_space", "No space left on device", true),
        (run("", "kill -SEGV $$").await, "signal", "signal 11 (bad memory access)", false),
        (
            run("-e err-%j", "echo 'RuntimeError: CUDA out of memory.' >&2; exit 1").await,
            "gpu_memory",
            "More --mem will not help",
            true,
        ),
        (
            run("", "set -e; srun true; echo 'mean error: 0.2'; srun ls /nowhere").await,
            "error",
            "1 (ls)",
            false,
        ),
        (run("", "srun false; true").await, "error", "The script went on after it", false),
        (lost.clone(), "node_failure", "The node castor03 failed", false),
        (late.clone(), "time_limit", "time limit of 1 min", false),
    ];
    cluster.wait_for_state(&lost, "RUNNING").await;
    cluster.sh("root", "scontrol update node=castor03 state=down reason=test");

    for (id, cause, says, is_guess) in &cases {
        let it = alice.diagnosis(id, says).await;
        assert_eq!(
            (it["cause"].as_str(), &it["is_guess"]),
            (Some(*cause), &json!(is_guess)),
            "{it}"
        );
        let shown = page.get(&format!("/systems/castor/jobs/{id}")).await.has(says);
        assert_eq!(shown.text.contains("A guess"), *is_guess);
        match *cause {
            "gpu_memory" => {
                assert!(it["fix"].is_null());
                alice.get(&format!("{JOBS}/{id}/output?stream=stderr")).await.has("CUDA");
                alice.get(&format!("{JOBS}/{id}/output")).await.lacks("CUDA");
            }
            "error" if says.contains("ls") => {
                assert_has(it["log_line"].as_str().unwrap(), "No such file")
            }
            _ => {}
        }
    }

    let fixed = async |id: &str| {
        alice.get(&format!("{JOBS}/{id}/script?fix=true")).await.expect(200).json()["script"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_has(&fixed(&late).await, "-t 0:02:00");
    assert_has(&fixed(&memory).await, "--mem=60M");
    page.get(&format!("/jobs/new?system=castor&again={lost}&fix=true"))
        .await
        .has("--exclude=castor03")
        .lacks("-w castor03");
    cluster.wait_for_state(&alice.submit(&fixed(&command).await).await, "COMPLETED").await;
    // Slurm 22.05 does not give back the script of a job that sbatch wrapped.
    if release != Release::V22_05 {
        cluster.wait_for_state(&alice.submit(&fixed(&unwritable).await).await, "COMPLETED").await;
    }

    let analysis = async || alice.get(&format!("{JOBS}/{busy}/analysis")).await.json();
    let it = eventually("its steps", async || {
        Some(analysis().await["efficiency"].take()).filter(|it| it["cpu"]["used"].is_number())
    })
    .await;
    let sacct = cluster.sh(
        "alice",
        &format!("sacct -nPj {busy}.batch --noconvert -o TotalCPU,MaxRSS,CPUTimeRAW | tail -1"),
    );
    let [cpu, peak, held] = sacct
        .split('|')
        .map(|it| it.trim_start_matches("00:").parse::<f64>().unwrap())
        .collect::<Vec<_>>()[..]
    else {
        panic!("{sacct}")
    };
    assert!(
        (it["cpu"]["used"].as_f64().unwrap() - cpu).abs() < 0.01 && it["cpu"]["held"] == held,
        "{it} {sacct}"
    );
    assert!(
        (it["memory"]["used"].as_f64().unwrap() * 1048576.0 - peak).abs() < 1024.0
            && it["memory"]["held"] == 1024.0,
        "{it} {sacct}"
    );
    assert!(it["gpu"]["used"].is_null() && analysis().await["diagnosis"].is_null());
    page.get(&format!("/systems/castor/jobs/{busy}")).await.has("Not measured").has("of 1 GiB");
}
