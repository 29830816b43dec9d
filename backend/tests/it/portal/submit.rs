use hpc_portal_sandbox::Release;
use reqwest::Method;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::{JOBS, send},
    portal::{Portal, castor},
    proxy::{Fault, Proxy},
};

#[tokio::test]
async fn a_refused_form_comes_back_whole_with_the_reason() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let script = "#!/bin/bash\r\necho '</textarea>' typed\r\n";
    let form = [
        ("system", "castor"),
        ("key", "k"),
        ("script", script),
        ("job-name", "mine"),
        ("gpus-per-node", "9"),
    ];
    let page = portal.sign_in("alice").await.post_form("/jobs/new", &form).await.expect(422);
    let page = page.has("no nodes that could ever run this job").has("typed").lacks("'</textarea>");
    assert_eq!([page.field("job-name"), page.field("gpus-per-node")], ["mine", "9"]);

    let lapsed = send(portal.visitor().request(Method::POST, "/jobs/new").form(&form)).await;
    lapsed.expect(403).has("Your sign-in has ended").has("typed");
}

#[tokio::test]
async fn directives_are_refused_with_their_line() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let (alice, draft) =
        (portal.api("alice").await, json!({ "script": "#!/bin/sh\n\n#SBATCH -c 4\ntrue" }));
    assert_eq!(
        alice.post_json(JOBS, &draft).await.refused(422, "job_refused").json()["problems"][0]["line"],
        3
    );
    assert_eq!(
        alice.post_json(&format!("{JOBS}/check"), &draft).await.json()["problems"][0]["severity"],
        "error"
    );
}

#[tokio::test]
async fn limits_are_named() {
    let cluster = cluster::shared(Release::V24_11);
    let limits = "limits = { script_bytes = 1024, submissions_per_minute = 1 }\n";
    let portal =
        Portal::start(&(limits.to_owned() + &castor(cluster, &cluster.slurmrestd_url()))).await;
    let alice = portal.api("alice").await;
    alice
        .post_json(JOBS, &json!({ "script": "#".repeat(1025) }))
        .await
        .refused(413, "too_large")
        .has("1 KiB");
    alice.submit("#!/bin/sh\ntrue").await;
    alice
        .post_json(JOBS, &json!({ "script": "#!/bin/sh\ntrue" }))
        .await
        .refused(429, "too_many_submissions");
}

#[tokio::test]
async fn a_lost_reply_does_not_queue_a_second_job() {
    let cluster = cluster::shared(Release::V24_11);
    let proxy = Proxy::plain(cluster).await;
    let portal = Portal::start(&castor(cluster, &proxy.url)).await;
    let alice = portal.api("alice").await;
    let draft = json!({ "script": "#!/bin/sh\ntrue", "options": { "job-name": "lost-reply" } });
    let submit = async || {
        send(alice.request(Method::POST, JOBS).header("idempotency-key", "k").json(&draft)).await
    };

    proxy.spoil_next_submit(Fault::DropReply);
    submit().await.refused(503, "outcome_unknown");
    let found =
        eventually("the job", async || Some(submit().await).filter(|answer| answer.status == 201))
            .await;
    assert_eq!(json!(cluster.jobs_named("lost-reply")), json!([found.json()["id"]]));
    assert_eq!(proxy.submits(), 1);
}
