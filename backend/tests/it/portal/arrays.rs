//! Job arrays: what is shown of all their tasks together, and changing one task or all.

use hpc_portal_sandbox::{Cluster, Release};
use serde_json::{Value, json};

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::{Answer, Caller, JOBS},
    on_both_releases,
    portal::Portal,
};

on_both_releases!(an_array_tells_the_truth_about_all_its_tasks, a_long_list_of_tasks_is_not_lost);

/// Waits until the array's tasks are in the `expected` phases, and returns the overview of them.
async fn wait_for_phases(caller: &Caller, array: &str, expected: Value) -> Value {
    eventually(&format!("the tasks to be {expected}"), async || {
        let overview = caller.get(&format!("{JOBS}/{array}/tasks")).await.expect(200).json();
        let rows = overview["phases"].as_array().unwrap().iter();
        let phases: Value =
            rows.map(|row| (row["phase"].as_str().unwrap(), row["tasks"].clone())).collect();
        (phases == expected).then_some(overview)
    })
    .await
}

async fn job_page(browser: &Caller, id: &str) -> Answer {
    browser.get(&format!("/systems/castor/jobs/{id}")).await.expect(200)
}

async fn an_array_tells_the_truth_about_all_its_tasks(release: Release) {
    let cluster = cluster::own("arrays", release, 2, &["MinJobAge=2"]);
    let portal = Portal::on(&cluster).await;
    let browser = portal.sign_in("alice").await;
    let alice = browser.api().await;

    let throttled = alice.submit("#!/bin/sh\n#SBATCH -t 30 --array=1-6%2\nsleep 900").await;
    let pair = alice.submit("#!/bin/sh\n#SBATCH -t 30 --array=1-2\nsleep 900").await;
    let third_fails = "#!/bin/sh\n#SBATCH -t5 --array=1-5\n\
        [ $SLURM_ARRAY_TASK_ID != 3 ] || { echo \"KeyError: 'lr'\"; exit 1; }";
    let mixed = alice.submit(third_fails).await;

    a_failed_task_is_shown_from_accounting(&cluster, &browser, &alice, &mixed).await;

    portal.api("bob").await.get(&format!("{JOBS}/{mixed}/tasks")).await.refused(404, "not_found");
    let admin = portal.sign_in("admin").await;
    admin.get(&format!("/systems/castor/jobs/{mixed}")).await.has("1 failed").lacks("KeyError");

    the_last_task_is_changed_alone(&cluster, &alice, &pair).await;
    a_throttled_array_is_held_and_cancelled(&cluster, &browser, &alice, &throttled).await;
}

async fn a_failed_task_is_shown_from_accounting(
    cluster: &Cluster,
    browser: &Caller,
    alice: &Caller,
    array: &str,
) {
    let phases = json!({ "succeeded": "1-2,4-5", "failed": "3" });
    wait_for_phases(alice, array, phases.clone()).await;
    eventually("the controller to forget it", async || {
        cluster.sh("root", "squeue -h -t F,CD").is_empty().then_some(())
    })
    .await;

    let overview = wait_for_phases(alice, array, phases).await;
    assert_eq!(overview["failures"][0]["tasks"], json!([3]));
    assert_eq!(overview["failures"][0]["log_line"], "KeyError: 'lr'");

    let job = alice.get(&format!("{JOBS}/{array}")).await.json();
    assert_eq!(job["id"], array);
    assert_eq!(job["state"], "FAILED");
    assert_eq!(job["tasks"]["completed"], 4);

    job_page(browser, array)
        .await
        .has("5 tasks: 1 failed, 4 completed")
        .has(&format!("/jobs/{array}_5\""))
        .has("KeyError")
        .lacks("without an error");
    job_page(browser, &format!("{array}_5")).await.has("without an error");
    alice.get(&format!("{JOBS}/{array}_5/tasks")).await.refused(400, "bad_request");
}

/// The last task has the array's own id, and changing it must change no other.
async fn the_last_task_is_changed_alone(cluster: &Cluster, alice: &Caller, array: &str) {
    wait_for_phases(alice, array, json!({ "running": "1-2" })).await;

    alice.patch_json(&format!("{JOBS}/{array}_2"), &json!({ "time_limit": 10 })).await.expect(204);
    let time_limits = cluster.sh("root", &format!("squeue -h -j{array} -o%K=%l | sort | xargs"));
    assert_eq!(time_limits, "1=30:00 2=10:00");

    let path = format!("{JOBS}/{array}");
    alice.patch_json(&path, &json!({ "time_limit": 20 })).await.refused(422, "job_refused");
    alice.patch_json(&path, &json!({ "held": true })).await.refused(422, "job_refused");
}

async fn a_throttled_array_is_held_and_cancelled(
    cluster: &Cluster,
    browser: &Caller,
    alice: &Caller,
    array: &str,
) {
    wait_for_phases(alice, array, json!({ "running": "1-2", "waiting": "3-6" })).await;
    job_page(browser, array).await.has("6 tasks: 2 running, 4 waiting");

    let path = format!("{JOBS}/{array}");
    alice.patch_json(&path, &json!({ "held": true })).await.expect(204);
    job_page(browser, array).await.has("Release");

    eventually("a minute's run", async || {
        let job = alice.get(&path).await.json();
        (job["elapsed_seconds"].as_u64() > Some(61)).then_some(())
    })
    .await;
    let too_short = alice.patch_json(&path, &json!({ "time_limit": 1 })).await;
    too_short.refused(422, "job_refused").has("would end it at once");
    assert_eq!(cluster.sh("root", &format!("squeue -h -j{array} -o%l | uniq")), "30:00");

    alice.delete(&path).await.expect(204);
    wait_for_phases(alice, array, json!({ "cancelled": "1-6" })).await;
    job_page(browser, array).await.has("6 tasks: 6 cancelled").lacks("never started");
}

async fn a_long_list_of_tasks_is_not_lost(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let browser = portal.sign_in("alice").await;
    let alice = browser.api().await;

    let squares: Vec<String> = (2..32).map(|root| (root * root).to_string()).collect();
    let squares = squares.join(",");
    let id = alice.submit(&format!("#!/bin/sh\n#SBATCH -H -t5 --array={squares}%3\ntrue")).await;
    let page = browser.get(&format!("/systems/castor/jobs/{id}")).await;

    if release == Release::V22_05 {
        page.has("more wait than are shown");
    } else {
        page.has("30 tasks: 30 waiting");
        wait_for_phases(&alice, &id, json!({ "waiting": squares })).await;

        let later_portal = Portal::on(cluster).await;
        let later_browser = later_portal.sign_in("alice").await;
        eventually("a whole read to count them", async || {
            later_browser.get("/jobs").await.text.contains("30 tasks: 30 waiting").then_some(())
        })
        .await;

        alice.delete(&format!("{JOBS}/{id}_961")).await.expect(204);
        assert_eq!(cluster.sh("root", &format!("squeue -rh -j{id} | wc -l")), "29");
    }

    let draft = alice.get(&format!("{JOBS}/{id}_9/script")).await.expect(200).json();
    assert!(draft["script"].as_str().unwrap().contains("--array=9\n"), "{draft}");

    alice.delete(&format!("{JOBS}/{id}")).await.expect(204);
}

#[tokio::test]
async fn my_jobs_has_pages_and_shows_running_jobs_first() {
    let cluster = cluster::own("many-jobs", Release::V24_11, 2, &[]);
    let running = cluster.sbatch("alice", "-J the-running-one --wrap='sleep 900'");
    cluster.wait_for_state(&running, "RUNNING").await;
    cluster.sh("alice", "for n in $(seq 60); do sbatch -QH -J held-$n. --wrap=true; done");

    let portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    let first_page = eventually("the queue", async || {
        let page = alice.get("/jobs").await;
        page.text.contains("held-60.").then_some(page)
    })
    .await;

    assert!(first_page.between("<tbody>", "<td>").contains("the-running-one"));
    first_page.has("href=\"/jobs?q=&amp;state=all&amp;sort=queue&amp;page=2\"").lacks("held-1.");

    alice.get("/jobs?page=2").await.has("held-1.").lacks("the-running-one");
    alice.get("/").await.has("the-running-one");
    assert!(alice.first_event("/live/jobs?page=2").await.contains("held-1."));
}
