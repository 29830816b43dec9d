//! Finding, listing and cancelling jobs, and who may.

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::JOBS,
    on_both_releases,
    portal::Portal,
};

on_both_releases!(only_its_owner_reads_or_cancels_a_job, a_forgotten_job_comes_from_accounting);

async fn only_its_owner_reads_or_cancels_a_job(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let id =
        cluster.sbatch("alice", "-J '<i>private-name' --wrap='echo private-result; sleep 600'");
    let page = format!("/systems/castor/jobs/{id}");
    let api_path = format!("{JOBS}/{id}");
    let cancel = format!("{page}/cancel");
    let output = format!("{api_path}/output");

    let alice = portal.sign_in("alice").await;
    eventually("output", async || {
        alice.get(&output).await.text.contains("private-result").then_some(())
    })
    .await;

    alice.get(&page).await.has("private-result").lacks("<i>private");
    alice.get("/jobs").await.has("private-name").lacks("<i>private");

    let bob = portal.sign_in("bob").await;
    for path in [&page, &format!("/live{page}"), &api_path, &output] {
        bob.get(path).await.expect(404).lacks("private-");
        assert!([303, 401].contains(&portal.visitor().get(path).await.status));
    }

    for path in
        ["/", "/jobs", "/systems/castor", "/api/v1/systems", JOBS, &format!("{JOBS}?user=alice")]
    {
        bob.get(path).await.expect(200).lacks("private-");
    }

    bob.post_form(&cancel, &[]).await.expect(404);
    bob.api().await.delete(&api_path).await.refused(404, "not_found");

    let admin = portal.sign_in("admin").await;
    admin.get(&page).await.has("private-name").lacks("private-result").lacks("Cancel job");
    admin.get(&output).await.refused(403, "not_owner");
    admin.api().await.delete(&api_path).await.refused(403, "not_owner");

    assert_eq!(cluster.state(&id), "RUNNING");
    let api = alice.api().await;
    api.delete(&api_path).await.expect(204);
    cluster.wait_for_state(&id, "CANCELLED").await;
    api.delete(&api_path).await.refused(403, "job_finished");
}

async fn a_forgotten_job_comes_from_accounting(release: Release) {
    let cluster = cluster::own("forgetful", release, 2, &["MinJobAge=2"]);

    let id = cluster.sbatch("alice", "--wrap='echo kept'");
    eventually("the controller to forget", async || {
        cluster.sh("root", "squeue -h -t all").is_empty().then_some(())
    })
    .await;

    let portal = Portal::on(&cluster).await;
    let alice = portal.api("alice").await;
    assert_eq!(alice.get(&format!("{JOBS}/{id}")).await.json()["state"], "COMPLETED");
    assert_eq!(alice.get(&format!("{JOBS}/{id}/output")).await.text, "kept\n");
    assert_eq!(alice.get(JOBS).await.json()["items"][0]["id"], id);

    portal.api("bob").await.get(&format!("{JOBS}/{id}")).await.refused(404, "not_found");
}

#[tokio::test]
async fn the_list_is_filtered_and_paged() {
    let cluster = cluster::shared(Release::V24_11);
    let ids = [(); 3].map(|()| cluster.sbatch("bob", "--hold --wrap=true"));
    let portal = Portal::on(cluster).await;
    let admin = portal.api("admin").await;

    let mut listed = Vec::new();
    let mut cursor = json!("");
    while let Some(next) = cursor.as_str() {
        let path = format!("{JOBS}?user=bob&state=pending&limit=2&cursor={next}");
        let page = admin.get(&path).await.json();
        let jobs = page["items"].as_array().unwrap();
        assert!(jobs.len() <= 2);

        listed.extend(jobs.clone());

        cursor = page["next"].clone();
    }

    assert!(listed.iter().all(|job| job["user"] == "bob" && job["state"] == "PENDING"));
    listed.retain(|job| ids.iter().any(|id| job["id"] == *id));
    let oldest_first: Vec<_> = listed.iter().rev().map(|job| &job["id"]).collect();
    assert_eq!(json!(oldest_first), json!(ids));
    assert_eq!(listed[0]["explanation"], "It is on hold until its owner releases it.");

    for query in ["limit=0", "limit=many", "cursor=x"] {
        admin.get(&format!("{JOBS}?{query}")).await.refused(400, "bad_request");
    }
    for id in ["0", "-1", "1;2", "4294967294", "999999"] {
        admin.delete(&format!("{JOBS}/{id}")).await.refused(404, "not_found");
    }
}

#[tokio::test]
async fn the_portal_never_acts_as_a_privileged_account() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let draft = json!({ "script": "#!/bin/sh\nid" });

    for user in ["root", "slurm", "0"] {
        portal.api(user).await.post_json(JOBS, &draft).await.refused(403, "no_cluster_account");
    }
}
