//! A job is submitted at most once, through a proxy that loses requests to, and replies from, real
//! slurmrestd.

use futures_util::future::join_all;
use hpc_portal_sandbox::{Cluster, Release};
use reqwest::Method;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::{Answer, Caller, JOBS, send},
    on_both_releases,
    portal::{Portal, castor},
    proxy::{Fault, Proxy},
};

on_both_releases!(
    a_lost_reply_gives_one_job,
    a_portal_killed_in_mid_submit_finds_its_job,
    a_job_that_the_controller_forgot_is_found
);

/// Alice on a portal that reaches Slurm through the proxy, with a job name that no other test has.
struct Scene {
    portal: Portal,
    proxy: Proxy,
    browser: Caller,
    api: Caller,
    job_name: String,
}

impl Scene {
    async fn on(cluster: &Cluster) -> Self {
        let proxy = Proxy::plain(cluster).await;
        let portal = Portal::start(&castor(cluster, &proxy.url)).await;
        let browser = portal.sign_in("alice").await;
        let api = browser.api().await;
        let job_name = format!("once-{}", getrandom::u32().unwrap());

        Self { portal, proxy, browser, api, job_name }
    }

    fn script(&self) -> String {
        format!("#!/bin/sh\n#SBATCH -J {} --comment='my own note'\ntrue", self.job_name)
    }

    fn request(&self, key: &str) -> reqwest::RequestBuilder {
        self.api
            .request(Method::POST, JOBS)
            .header("idempotency-key", key)
            .json(&json!({ "script": self.script() }))
    }

    async fn until_accepted(&self, key: &str) -> Answer {
        eventually("the job", async || {
            let answer = send(self.request(key)).await;
            (answer.status == 201).then_some(answer)
        })
        .await
    }

    /// Ages the submit until its token would have expired. A jump of the portal's clock would also
    /// make the last poll look overdue.
    async fn age_submission(&self) {
        self.portal.sql("UPDATE submissions SET created_at = created_at - 91").await;
    }
}

async fn a_lost_reply_gives_one_job(release: Release) {
    let cluster = cluster::shared(release);
    let scene = Scene::on(cluster).await;
    scene.proxy.spoil_next_submit(Fault::DropReply);

    send(scene.request("k")).await.refused(503, "outcome_unknown");
    let found = scene.until_accepted("k").await.json();

    let id = found["id"].as_str().unwrap();
    assert_eq!(cluster.jobs_named(&scene.job_name), [id]);
    assert_eq!(scene.proxy.submits(), 1);

    assert_eq!(scene.api.get(&format!("{JOBS}/{id}")).await.json()["comment"], "my own note");
    let comment_in_slurm = cluster.sh("alice", &format!("squeue -h -t all -o%k -j{id}"));
    assert!(comment_in_slurm.starts_with("my own note"));

    let same_key = scene.api.request(Method::POST, JOBS).header("idempotency-key", "k");
    let other_job = same_key.json(&json!({ "script": "id" }));
    send(other_job).await.refused(422, "job_refused").has("used for another job");
}

async fn a_portal_killed_in_mid_submit_finds_its_job(release: Release) {
    let cluster = cluster::shared(release);
    let mut scene = Scene::on(cluster).await;
    scene.proxy.spoil_next_submit(Fault::HoldReply);

    let cut_off = tokio::spawn(scene.request("k").send());
    let id =
        eventually("Slurm to have it", async || cluster.jobs_named(&scene.job_name).pop()).await;
    scene.portal.restart().await;
    assert!(cut_off.await.unwrap().is_err());

    // No one asks again: the job is tied to its script by the portal alone.
    let script_path = format!("{JOBS}/{id}/script");
    eventually("the portal to settle it", async || {
        (scene.api.get(&script_path).await.json()["script"] == scene.script()).then_some(())
    })
    .await;

    assert_eq!(send(scene.request("k")).await.json()["id"], id);
    assert_eq!(scene.proxy.submits(), 1);
}

async fn a_job_that_the_controller_forgot_is_found(release: Release) {
    let cluster = cluster::own("forgot-submit", release, 2, &["MinJobAge=2"]);
    let mut scene = Scene::on(&cluster).await;
    cluster.sh("root", "scontrol update partition=gpu state=down");
    scene.proxy.spoil_next_submit(Fault::HoldReply);
    scene.proxy.set_blind(true);

    let _cut_off = tokio::spawn(scene.request("k").send());
    let id =
        eventually("Slurm to have it", async || cluster.jobs_named(&scene.job_name).pop()).await;
    scene.portal.kill().await;

    cluster.sh("root", "scontrol update partition=gpu state=up");
    eventually("the controller to forget", async || {
        cluster.jobs_named(&scene.job_name).is_empty().then_some(())
    })
    .await;

    // The portal looks in accounting once a submit is 90 seconds old. This skips most of that wait.
    scene.portal.set_clock_ahead(80);
    scene.proxy.set_blind(false);
    scene.portal.restart().await;

    assert_eq!(scene.until_accepted("k").await.json()["id"], id);
    assert_eq!(scene.proxy.submits(), 1);
}

#[tokio::test]
async fn a_request_that_never_arrived_is_said_to_be_lost_and_can_be_sent_again() {
    let cluster = cluster::shared(Release::V24_11);
    let scene = Scene::on(cluster).await;
    scene.proxy.spoil_next_submit(Fault::DropRequest);

    for key in ["k", "k", "after-a-reload"] {
        send(scene.request(key)).await.refused(503, "outcome_unknown");
    }
    scene.browser.get("/jobs").await.has("Outcome unknown");
    assert_eq!(scene.proxy.submits(), 1);

    scene.age_submission().await;
    eventually("the verdict", async || {
        scene.browser.get("/jobs").await.text.contains("never reached Slurm").then_some(())
    })
    .await;

    send(scene.request("k")).await.expect(201);
    assert_eq!(cluster.jobs_named(&scene.job_name).len(), 1);
    scene.browser.get("/jobs").await.lacks("never reached Slurm");
}

#[tokio::test]
async fn many_clicks_at_once_give_one_job() {
    let cluster = cluster::shared(Release::V24_11);
    let scene = Scene::on(cluster).await;
    let key = scene.browser.get("/jobs/new").await.field("key");
    let script = scene.script();
    let form = [("system", "castor"), ("key", &key), ("script", &script)];

    let clicks = (0..8).map(|_| scene.browser.post_form("/jobs/new", &form));
    let answers = join_all(clicks).await;

    let [id] = &cluster.jobs_named(&scene.job_name)[..] else { panic!("not one job") };
    for answer in answers {
        assert_eq!(answer.header("location"), format!("/systems/castor/jobs/{id}"));
    }
}
