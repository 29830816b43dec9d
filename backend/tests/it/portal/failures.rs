//! Why a job failed, and how efficient it was.

use hpc_portal_sandbox::{Cluster, Release};
use serde_json::json;

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS},
    on_both_releases,
    portal::Portal,
};

on_both_releases!(each_failure_is_named_and_its_fix_works, the_page_gives_a_true_account);

/// Lines for a script that hold 40 MB for some seconds.
const HOLD_MEMORY: &str = "x=$(head -c 40M /dev/zero | tr '\\0' a); sleep 4";

/// A job that fails, and what its diagnosis must say.
struct FailedJob {
    id: String,
    cause: &'static str,
    message: &'static str,
    is_guess: bool,
}

impl FailedJob {
    fn certain(id: &str, cause: &'static str, message: &'static str) -> Self {
        Self { id: id.to_owned(), cause, message, is_guess: false }
    }

    fn guessed(id: &str, cause: &'static str, message: &'static str) -> Self {
        Self { is_guess: true, ..Self::certain(id, cause, message) }
    }
}

/// Submits a job that stays off castor03, which the test takes down.
async fn submit(alice: &Caller, options: &str, body: &str) -> String {
    alice.submit(&format!("#!/bin/bash\n#SBATCH -x castor03 {options}\n{body}")).await
}

/// The job's script, with the fix that its diagnosis offers.
async fn fixed_script(alice: &Caller, id: &str) -> String {
    let draft = alice.get(&format!("{JOBS}/{id}/script?fix=true")).await.expect(200).json();
    draft["script"].as_str().unwrap().to_owned()
}

/// A cluster that kills jobs over their memory, and where alice has two QOS with short time limits.
fn strict_cluster(release: Release) -> cluster::OwnCluster {
    let settings =
        ["JobAcctGatherParams=OverMemoryKill", "JobAcctGatherFrequency=task=1", "JobRequeue=0"];
    let cluster = cluster::own("failures", release, 3, &settings);

    cluster.sh(
        "root",
        "set -e; sacctmgr -Qi add qos one maxwall=1; sacctmgr -Qi add qos three maxwall=3
         sacctmgr -Qi modify user alice set qos+=one,three defaultqos=normal",
    );
    cluster.sh("alice", "mkdir logs; echo '#!/bin/sh' >step.sh");

    cluster
}

async fn each_failure_is_named_and_its_fix_works(release: Release) {
    let cluster = strict_cluster(release);
    let portal = Portal::on(&cluster).await;
    let browser = portal.sign_in("alice").await;
    let alice = browser.api().await;
    let catalogue = json!({ "packages": [{ "name": "hello", "modules": ["hello/1.0"] }] });
    portal.api("admin").await.publish("software", "castor", &catalogue).await;

    let late = submit(&alice, "-t 1", "sleep 900").await;
    let lost = alice.submit("#!/bin/sh\n#SBATCH -w castor03\nsleep 900").await;
    let work = format!("{HOLD_MEMORY}; timeout 2 sh -c 'while :; do :; done'; true");
    let busy = submit(&alice, "-c2 -G1 --mem=1G", &work).await;
    let over_memory = submit(&alice, "--mem=30M", HOLD_MEMORY).await;
    let no_command = submit(&alice, "", "module purge\necho starting; hello").await;
    let capped = submit(&alice, "-t 1 -q one", "sleep 900").await;
    let nearly_capped = submit(&alice, "-t 2 -q three --signal=USR2@119", "srun sleep 900").await;
    let unwritable = cluster.sbatch("alice", "-x castor03 -o /proc/none/log --wrap=true");
    let into_folder = cluster.sbatch("alice", "-x castor03 -o logs/ --wrap=true");
    let no_input = submit(&alice, "-i gone", "cat").await;

    let mut failures = vec![
        FailedJob::certain(&no_input, "file_not_found", "/gone, does not exist"),
        FailedJob::certain(&over_memory, "host_memory", "than the 30 MiB that it asked for"),
        FailedJob::guessed(&no_command, "command_not_found", "hello: command not found"),
        FailedJob::certain(&unwritable, "output_not_writable", "output at /proc/none/log"),
    ];
    failures.extend(submit_faulty_scripts(&alice).await);
    failures.extend([
        FailedJob::certain(&into_folder, "output_not_writable", "which is a folder"),
        FailedJob::certain(&nearly_capped, "time_limit", "the warning that --signal asks for"),
        FailedJob::certain(&capped, "time_limit", "would not pass the checks"),
        FailedJob::certain(&lost, "node_failure", "The node castor03 failed"),
        FailedJob::certain(&late, "time_limit", "time limit of 1 min"),
    ]);
    cluster.wait_for_state(&lost, "RUNNING").await;
    cluster.sh("root", "scontrol update node=castor03 state=down reason=test");

    for failure in &failures {
        assert_diagnosed(&browser, &alice, failure).await;
    }

    assert_has(&fixed_script(&alice, &late).await, "-t 0:02:00");
    assert_has(&fixed_script(&alice, &nearly_capped).await, "-t 0:03:00");
    assert!(alice.diagnosis(&capped, "time_limit").await["fix"].is_null());
    assert_has(&fixed_script(&alice, &over_memory).await, "--mem=60M");

    let composer = browser.get(&format!("/jobs/new?system=castor&again={lost}&fix=true")).await;
    composer.has("--exclude=castor03").lacks("-w castor03");

    completes_with_its_fix(&cluster, &alice, &no_command).await;
    // Slurm 22.05 does not give back the script of a job that sbatch wrapped.
    if release != Release::V22_05 {
        completes_with_its_fix(&cluster, &alice, &unwritable).await;
    }

    efficiency_agrees_with_sacct(&cluster, &alice, &busy).await;
    browser.get(&format!("/systems/castor/jobs/{busy}")).await.has("Not measured").has("of 1 GiB");
}

/// Submits the jobs that fail by what their scripts do.
async fn submit_faulty_scripts(alice: &Caller) -> [FailedJob; 10] {
    let no_module = submit(alice, "", "module load nonesuch").await;
    let disk_full = submit(alice, "", "echo x >/dev/full").await;
    let crashed = submit(alice, "", "kill -SEGV $$").await;
    let cuda_error = "echo 'RuntimeError: CUDA out of memory.' >&2; exit 1";
    let gpu_full = submit(alice, "-e err-%j", cuda_error).await;
    let two_steps = "set -e; srun true; echo 'mean error: 0.2'; srun ls /nowhere";
    let second_step_failed = submit(alice, "", two_steps).await;

    let step_failed = submit(alice, "", "srun false; true").await;
    let step_crashed = submit(alice, "", "srun bash -c 'kill -SEGV $$'; echo finished").await;
    let went_on = submit(alice, "", "nonesuch; echo finished").await;
    let not_executable = submit(alice, "", "srun ./step.sh").await;
    let step_too_large = submit(alice, "-n1", "srun --ntasks=40 true").await;

    [
        FailedJob::guessed(&no_module, "module_not_found", "nonesuch"),
        FailedJob::guessed(&disk_full, "no_space", "No space left on device"),
        FailedJob::certain(&crashed, "signal", "signal 11 (bad memory access)"),
        FailedJob::guessed(&gpu_full, "gpu_memory", "More --mem will not help"),
        FailedJob::guessed(&second_step_failed, "file_not_found", "1 (ls)"),
        FailedJob::certain(&step_failed, "error", "The script went on after it"),
        FailedJob::certain(&step_crashed, "signal", "0 (bash)"),
        FailedJob::guessed(&went_on, "command_not_found", "line 3: nonesuch"),
        FailedJob::certain(&not_executable, "not_executable", "Permission denied"),
        FailedJob::certain(&step_too_large, "step_refused", "More processors requested"),
    ]
}

async fn assert_diagnosed(browser: &Caller, alice: &Caller, failure: &FailedJob) {
    let id = &failure.id;
    let diagnosis = alice.diagnosis(id, failure.message).await;
    assert_eq!(diagnosis["cause"], failure.cause, "{diagnosis}");
    assert_eq!(diagnosis["is_guess"], failure.is_guess, "{diagnosis}");

    let page = browser.get(&format!("/systems/castor/jobs/{id}")).await.has(failure.message);
    assert_eq!(page.text.contains("A guess"), failure.is_guess);

    if failure.cause == "gpu_memory" {
        assert!(diagnosis["fix"].is_null());
        alice.get(&format!("{JOBS}/{id}/output?stream=stderr")).await.has("CUDA");
        alice.get(&format!("{JOBS}/{id}/output")).await.lacks("CUDA");
    }
    if failure.cause == "file_not_found" && failure.is_guess {
        assert_has(diagnosis["log_line"].as_str().unwrap(), "No such file");
    }
}

async fn completes_with_its_fix(cluster: &Cluster, alice: &Caller, failed_job: &str) {
    let script = fixed_script(alice, failed_job).await;
    let job = alice.submit(&script).await;
    cluster.wait_for_state(&job, "COMPLETED").await;
}

async fn efficiency_agrees_with_sacct(cluster: &Cluster, alice: &Caller, job: &str) {
    let analysis = async || alice.get(&format!("{JOBS}/{job}/analysis")).await.json();
    let efficiency = eventually("its steps", async || {
        let efficiency = analysis().await["efficiency"].take();
        efficiency["cpu"]["used"].is_number().then_some(efficiency)
    })
    .await;

    let command =
        format!("sacct -nPj {job}.batch --noconvert -o TotalCPU,MaxRSS,CPUTimeRAW | tail -1");
    let sacct = cluster.sh("alice", &command);
    let numbers: Vec<f64> =
        sacct.split('|').map(|field| field.trim_start_matches("00:").parse().unwrap()).collect();
    let [cpu_seconds, peak_bytes, held_seconds] = numbers[..] else { panic!("{sacct}") };

    let used_seconds = efficiency["cpu"]["used"].as_f64().unwrap();
    assert!((used_seconds - cpu_seconds).abs() < 0.01, "{efficiency} {sacct}");
    assert_eq!(efficiency["cpu"]["held"], held_seconds, "{efficiency} {sacct}");

    let used_bytes = efficiency["memory"]["used"].as_f64().unwrap() * 1048576.0;
    assert!((used_bytes - peak_bytes).abs() < 1024.0, "{efficiency} {sacct}");
    assert_eq!(efficiency["memory"]["held"], 1024.0, "{efficiency} {sacct}");

    assert!(efficiency["gpu"]["used"].is_null());
    assert!(analysis().await["diagnosis"].is_null());
}

async fn the_page_gives_a_true_account(release: Release) {
    let cluster = cluster::own("true-account", release, 2, &["JobAcctGatherFrequency=task=1"]);
    let portal = Portal::on(&cluster).await;
    let browser = portal.sign_in("alice").await;
    let alice = browser.api().await;
    let read_job = async |id: &str| alice.get(&format!("{JOBS}/{id}")).await.expect(200).json();

    let step = "srun -n1 --exact --mem=300M \
        python3 -c 'import time; x = b\"a\" * (50 << 20); time.sleep(8)' &";
    let steps = [step; 4].join("\n");
    let side_by_side =
        alice.submit(&format!("#!/bin/bash\n#SBATCH -t5 -N1 -n4 --mem=2G\n{steps}\nwait")).await;
    let on_node = alice.submit("#!/bin/sh\n#SBATCH -t5 -o run-%j-%N.out\necho hello").await;
    let heterogeneous =
        alice.submit("#!/bin/sh\n#SBATCH -t5 -n1\n#SBATCH hetjob\n#SBATCH -n2\nsleep 900").await;
    let paused = alice.submit("#!/bin/sh\n#SBATCH -t5\nuntil [ -e go ]; do sleep 0.2; done").await;

    cluster.wait_for_state(&on_node, "COMPLETED").await;
    assert_eq!(alice.get(&format!("{JOBS}/{on_node}/output")).await.text, "hello\n");

    let second = read_job(&format!("{heterogeneous}+1")).await;
    assert_eq!(second["component"]["offset"], 1);
    assert_eq!(second["cores"], 2);
    let page = browser.get(&format!("/systems/castor/jobs/{heterogeneous}+1")).await;
    page.expect(200).has("The first component");
    alice.get(&format!("{JOBS}/{heterogeneous}+2")).await.refused(404, "not_found");

    cluster.wait_for_state(&paused, "RUNNING").await;
    cluster.sh("root", &format!("scontrol suspend {paused}; sleep 5"));
    let squeue = format!("squeue -h -o%M -j{paused} | awk -F: '{{print $1 * 60 + $2}}'");
    let seconds_in_squeue = cluster.sh("root", &squeue);
    assert_eq!(read_job(&paused).await["elapsed_seconds"].to_string(), seconds_in_squeue);

    cluster.sh("root", &format!("scontrol resume {paused}; touch /home/alice/go"));
    let seconds_in_sacct = eventually("accounting", async || {
        let line = cluster.sh("alice", &format!("sacct -nPXj {paused} -o State,ElapsedRaw"));
        line.strip_prefix("COMPLETED|")?.parse::<u64>().ok()
    })
    .await;
    let elapsed_seconds = read_job(&paused).await["elapsed_seconds"].as_u64().unwrap();
    assert!(elapsed_seconds.abs_diff(seconds_in_sacct) <= 1);

    // Each step holds about 60 MiB.
    eventually("the steps' sum", async || {
        let analysis = alice.get(&format!("{JOBS}/{side_by_side}/analysis")).await.json();
        (analysis["efficiency"]["memory"]["used"].as_f64() > Some(200.0)).then_some(())
    })
    .await;
}
