//! Diagnosing jobs that write their output to the same file.

use hpc_portal_sandbox::Release;

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS},
    portal::{Portal, castor},
};

const CUDA_ERROR: &str = "RuntimeError: CUDA out of memory.";
const QUOTA_ERROR: &str = "OSError: [Errno 122] Disk quota exceeded";
const KEY_ERROR: &str = "KeyError: lr";

/// A new name for a log, so that each test has a file of its own on the shared cluster.
/// It has no digits: a name that holds a job's id is taken for that job's alone.
fn log_name() -> String {
    let letters: String = std::iter::repeat_with(fastrand::lowercase).take(12).collect();
    format!("log-{letters}")
}

fn failing_script(options: &str, line: &str) -> String {
    format!("#!/bin/sh\n#SBATCH -t5 {options}\necho '{line}'; exit 1")
}

async fn output_notices(caller: &Caller, id: &str) -> String {
    caller.get(&format!("{JOBS}/{id}/analysis")).await.json()["output_notices"].to_string()
}

#[tokio::test]
async fn a_cause_outlives_its_log_and_is_never_taken_from_another_job() {
    let cluster = cluster::shared(Release::V24_11);
    let mut portal = Portal::on(cluster).await;
    let browser = portal.sign_in("bob").await;
    let bob = browser.api().await;
    let options = format!("-o {}", log_name());

    // Nobody looks at the first job before the second overwrites its file.
    let first = bob.submit(&failing_script(&options, CUDA_ERROR)).await;
    let stored_causes = format!("job_causes WHERE slurm_job_id = {first}");
    eventually("its cause to be kept", async || {
        (portal.count(&stored_causes).await == 1).then_some(())
    })
    .await;

    let second = bob.submit(&failing_script(&options, QUOTA_ERROR)).await;
    assert_eq!(bob.diagnosis(&second, QUOTA_ERROR).await["cause"], "no_space");

    portal.restart().await;
    assert_eq!(bob.diagnosis(&first, CUDA_ERROR).await["cause"], "gpu_memory");
    let page = browser.get(&format!("/systems/castor/jobs/{first}")).await;
    page.has(&format!("changed later, when job {second} wrote"));
    assert_eq!(output_notices(&bob, &second).await, "[]");

    // These two jobs come and go while the portal is away.
    portal.kill().await;
    let options = format!("-o {}", log_name());
    let lost = cluster.sbatch("bob", &format!("{options} --wrap='echo {CUDA_ERROR}; exit 1'"));
    let last = cluster
        .sbatch("bob", &format!("{options} -d afterany:{lost} --wrap='echo {KEY_ERROR}; exit 1'"));
    cluster.wait_for_state(&last, "FAILED").await;

    portal.restart().await;
    bob.diagnosis(&last, KEY_ERROR).await;
    let unknown = bob.diagnosis(&lost, "exit code 1").await;
    assert!(unknown["log_line"].is_null(), "{unknown}");
    assert_eq!(unknown["cause"], "error", "{unknown}");
    assert_has(&output_notices(&bob, &lost).await, "not this job's output alone");
}

#[tokio::test]
async fn a_cause_is_kept_before_the_next_submit_overwrites_its_log() {
    let cluster = cluster::shared(Release::V24_11);
    let settings = castor(cluster, &cluster.slurmrestd_url());
    let portal = Portal::start(&settings.replace("poll_seconds = 1", "poll_seconds = 600")).await;
    let bob = portal.api("bob").await;
    let options = format!("-o {}", log_name());

    let first = bob.submit(&failing_script(&options, KEY_ERROR)).await;
    cluster.wait_for_state(&first, "FAILED").await;
    let second = bob.submit(&failing_script(&options, CUDA_ERROR)).await;
    bob.diagnosis(&second, CUDA_ERROR).await;
    bob.diagnosis(&first, KEY_ERROR).await;
}

#[tokio::test]
async fn jobs_that_append_are_each_read_from_their_own_part() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::on(cluster).await;
    let browser = portal.sign_in("bob").await;
    let bob = browser.api().await;
    let options = format!("--open-mode=append -o {}", log_name());

    let mut ids = Vec::new();
    for line in [CUDA_ERROR, KEY_ERROR, QUOTA_ERROR] {
        // Slurm's times are whole seconds, so jobs that share one cannot be told apart.
        let script = failing_script(&options, line).replace("echo", "sleep 1; echo");
        let id = bob.submit(&script).await;
        cluster.wait_for_state(&id, "FAILED").await;
        ids.push(id);
    }

    for (id, line, cause) in [
        (&ids[2], QUOTA_ERROR, "no_space"),
        (&ids[1], KEY_ERROR, "error"),
        (&ids[0], CUDA_ERROR, "gpu_memory"),
    ] {
        assert_eq!(bob.diagnosis(id, line).await["cause"], cause);
        let page = browser.get(&format!("/systems/castor/jobs/{id}")).await;
        assert_eq!(page.between("<samp>", "</samp>").trim(), line);
    }

    let notices = output_notices(&bob, &ids[1]).await;
    assert_has(&notices, "are from earlier jobs");
    assert_has(&notices, "changed later");
}
