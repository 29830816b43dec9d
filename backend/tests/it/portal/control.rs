//! Holding, releasing, shortening and cancelling jobs.

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    http::JOBS,
    on_both_releases,
    portal::Portal,
};

on_both_releases!(a_job_is_held_released_and_shortened, several_jobs_or_one_task_are_cancelled);

async fn a_job_is_held_released_and_shortened(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let alice = portal.api("alice").await;
    let bob = portal.api("bob").await;

    for array in ["", "--array=1-3"] {
        let id = cluster.sbatch("alice", &format!("{array} -t 60 --begin=now+1day --wrap=true"));
        let path = format!("{JOBS}/{id}");
        let priority_and_limit = || cluster.sh("root", &format!("squeue -h -o'%Q %l' -j{id}"));

        bob.patch_json(&path, &json!({ "held": true })).await.refused(404, "not_found");
        alice.patch_json(&path, &json!({ "held": true, "time_limit": 20 })).await.expect(204);
        assert_eq!(priority_and_limit(), "0 20:00");

        let longer = alice.patch_json(&path, &json!({ "time_limit": 21 })).await;
        longer.refused(422, "job_refused").has("20 min now");

        alice.patch_json(&path, &json!({ "held": false })).await.expect(204);
        assert!(!priority_and_limit().starts_with("0 "));

        cluster.sh("root", &format!("scontrol hold {id}"));
        alice.patch_json(&path, &json!({ "held": false })).await.refused(403, "denied_by_slurm");

        alice.delete(&path).await.expect(204);
        alice.patch_json(&path, &json!({ "held": true })).await.refused(403, "job_finished");
    }

    let id = cluster.sbatch("alice", "-t 60 --wrap='sleep 600'");
    cluster.wait_for_state(&id, "RUNNING").await;
    let path = format!("{JOBS}/{id}");

    let held = alice.patch_json(&path, &json!({ "held": true })).await;
    held.refused(422, "job_refused").has("already runs");

    alice.patch_json(&path, &json!({ "time_limit": 9 })).await.expect(204);
    assert_eq!(cluster.sh("root", &format!("squeue -h -o'%T %l' -j{id}")), "RUNNING 9:00");
    alice.delete(&path).await.expect(204);
}

async fn several_jobs_or_one_task_are_cancelled(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let alice = portal.sign_in("alice").await;
    let array = cluster.sbatch("alice", "--hold --array=1-3 --wrap=true");
    let waiting_tasks =
        || cluster.sh("alice", &format!("squeue -h -r -t PD -o%K -j{array} | sort | xargs"));

    let cancel = format!("/systems/castor/jobs/{array}/cancel");
    alice.post_form(&cancel, &[("task", "2")]).await.expect(303);
    assert_eq!(waiting_tasks(), "1 3");

    let alices = cluster.sbatch("alice", "--hold --wrap=true");
    let bobs = cluster.sbatch("bob", "--hold --wrap=true");
    let ticked = [&array, &bobs, &alices].map(|id| format!("castor/{id}"));
    let form = ticked.each_ref().map(|job| ("job", job.as_str()));
    let answer = alice.post_form("/jobs/cancel", &form).await;

    answer.expect(422).has("1 of the 3 jobs could not be cancelled").has(&format!("Job {bobs}:"));
    assert_eq!(waiting_tasks(), "");
    assert_eq!(cluster.state(&alices), "CANCELLED");
    assert_eq!(cluster.state(&bobs), "PENDING");

    let filtered = alice.get("/jobs?q=wrap").await.field("list");
    for (list, expected) in [(&*filtered, "/jobs?q=wrap"), ("https://example.org/x?a", "/jobs?a")] {
        let job = format!("castor/{}", cluster.sbatch("alice", "--hold --wrap=true"));
        let answer = alice.post_form("/jobs/cancel", &[("job", &job), ("list", list)]).await;
        assert!(answer.header("location").starts_with(expected), "{list}");
    }
}
