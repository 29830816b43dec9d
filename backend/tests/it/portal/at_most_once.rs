//! Through a proxy that loses requests to, and replies from, real slurmrestd.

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

struct Scene {
    portal: Portal,
    proxy: Proxy,
    page: Caller,
    api: Caller,
    name: String,
}

impl Scene {
    async fn on(cluster: &Cluster) -> Self {
        let proxy = Proxy::plain(cluster).await;
        let portal = Portal::start(&castor(cluster, &proxy.url)).await;
        let page = portal.sign_in("alice").await;
        Self {
            api: page.api().await,
            page,
            portal,
            proxy,
            name: format!("once-{}", getrandom::u32().unwrap()),
        }
    }

    fn script(&self) -> String {
        format!("#!/bin/sh\n#SBATCH -J {} --comment='my own note'\ntrue", self.name)
    }

    fn request(&self, key: &str) -> reqwest::RequestBuilder {
        self.api
            .request(Method::POST, JOBS)
            .header("idempotency-key", key)
            .json(&json!({ "script": self.script() }))
    }

    async fn until_accepted(&self, key: &str) -> Answer {
        eventually("the job", async || {
            Some(send(self.request(key)).await).filter(|answer| answer.status == 201)
        })
        .await
    }

    /// As if the submit had been long enough ago for its token to have expired.
    async fn let_time_pass(&self) {
        self.portal.sql("UPDATE submissions SET created_at = created_at - 91").await;
    }
}

async fn a_lost_reply_gives_one_job(release: Release) {
    let cluster = cluster::shared(release);
    let scene = Scene::on(cluster).await;
    scene.proxy.spoil_next_submit(Fault::DropReply);
    send(scene.request("k")).await.refused(503, "outcome_unknown");
    let found = scene.until_accepted("k").await.json();
    assert_eq!(
        (json!(cluster.jobs_named(&scene.name)), scene.proxy.submits()),
        (json!([found["id"]]), 1)
    );
    let id = found["id"].as_str().unwrap();
    assert_eq!(scene.api.get(&format!("{JOBS}/{id}")).await.json()["comment"], "my own note");
    assert!(
        cluster.sh("alice", &format!("squeue -h -t all -o%k -j{id}")).starts_with("my own note")
    );
    let other = scene
        .api
        .request(Method::POST, JOBS)
        .header("idempotency-key", "k")
        .json(&json!({ "script": "id" }));
    send(other).await.refused(422, "job_refused").has("used for another job");
}

async fn a_portal_killed_in_mid_submit_finds_its_job(release: Release) {
    let cluster = cluster::shared(release);
    let mut scene = Scene::on(cluster).await;
    scene.proxy.spoil_next_submit(Fault::HoldReply);
    let cut_off = tokio::spawn(scene.request("k").send());
    let id = eventually("Slurm to have it", async || cluster.jobs_named(&scene.name).pop()).await;
    scene.portal.restart().await;
    assert!(cut_off.await.unwrap().is_err());

    // No one asks again: the job is tied to its script by the portal alone.
    let script = format!("{JOBS}/{id}/script");
    eventually("the portal to settle it", async || {
        (scene.api.get(&script).await.json()["script"] == scene.script()).then_some(())
    })
    .await;
    assert_eq!(
        (send(scene.request("k")).await.json()["id"].as_str(), scene.proxy.submits()),
        (Some(id.as_str()), 1)
    );
}

async fn a_job_that_the_controller_forgot_is_found(release: Release) {
    let cluster = cluster::own("forgot-submit", release, 2, &["MinJobAge=2"]);
    let mut scene = Scene::on(&cluster).await;
    cluster.sh("root", "scontrol update partition=gpu state=down");
    scene.proxy.spoil_next_submit(Fault::HoldReply);
    scene.proxy.set_blind(true);
    let _cut_off = tokio::spawn(scene.request("k").send());
    let id = eventually("Slurm to have it", async || cluster.jobs_named(&scene.name).pop()).await;
    scene.portal.kill().await;
    cluster.sh("root", "scontrol update partition=gpu state=up");
    eventually("the controller to forget", async || {
        cluster.jobs_named(&scene.name).is_empty().then_some(())
    })
    .await;
    // Only the portal's clock can be moved, so accounting must still see the job as sent in time.
    scene.portal.sql("UPDATE submissions SET created_at = created_at - 80").await;
    scene.proxy.set_blind(false);
    scene.portal.restart().await;
    assert_eq!(
        (scene.until_accepted("k").await.json()["id"].as_str(), scene.proxy.submits()),
        (Some(id.as_str()), 1)
    );
}

#[tokio::test]
async fn a_request_that_never_arrived_is_said_to_be_lost_and_can_be_sent_again() {
    let cluster = cluster::shared(Release::V24_11);
    let scene = Scene::on(cluster).await;
    scene.proxy.spoil_next_submit(Fault::DropRequest);
    for key in ["k", "k", "after-a-reload"] {
        send(scene.request(key)).await.refused(503, "outcome_unknown");
    }
    scene.page.get("/jobs").await.has("Outcome unknown");
    assert_eq!(scene.proxy.submits(), 1);

    scene.let_time_pass().await;
    eventually("the verdict", async || {
        scene.page.get("/jobs").await.text.contains("never reached Slurm").then_some(())
    })
    .await;
    send(scene.request("k")).await.expect(201);
    assert_eq!(cluster.jobs_named(&scene.name).len(), 1);
}

#[tokio::test]
async fn many_clicks_at_once_give_one_job() {
    let cluster = cluster::shared(Release::V24_11);
    let scene = Scene::on(cluster).await;
    let key = scene.page.get("/jobs/new").await.field("key");
    let script = scene.script();
    let form = [("system", "castor"), ("key", &key), ("script", &script)];
    let answers =
        futures_util::future::join_all([(); 8].map(|()| scene.page.post_form("/jobs/new", &form)))
            .await;
    let [id] = &cluster.jobs_named(&scene.name)[..] else { panic!("not one job") };
    assert!(
        answers
            .iter()
            .all(|answer| answer.header("location") == format!("/systems/castor/jobs/{id}"))
    );
}
