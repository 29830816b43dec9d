use hpc_portal_sandbox::Release;
use reqwest::Method;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    http::{JOBS, send},
    portal::{Portal, castor},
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
    let page = page.has("No node can ever fit this").has("typed").lacks("'</textarea>");
    assert_eq!([page.field("job-name"), page.field("gpus-per-node")], ["mine", "9"]);

    let lapsed = send(portal.visitor().request(Method::POST, "/jobs/new").form(&form)).await;
    lapsed.expect(403).has("Your sign-in has ended").has("typed");
}

#[tokio::test]
async fn a_script_on_the_cluster_opens_as_sbatch_would_take_it() {
    let cluster = cluster::shared(Release::V24_11);
    cluster.sh(
        "bob",
        r"mkdir -p runs; printf '\xef\xbb\xbf#!/bin/sh\r\n#SBATCH -t 7\r\n' >'runs/my job.sh'",
    );
    let portal = Portal::on(cluster).await;
    let bob = portal.sign_in("bob").await;
    let page = bob.get("/jobs/new?file=runs/my%20job.sh").await.expect(200);
    assert_eq!(
        ["job-name", "time", "directory"].map(|name| page.field(name)),
        ["my job.sh", "7", "/home/bob/runs"]
    );
    bob.get("/jobs/new?file=nothing.sh")
        .await
        .expect(404)
        .has("There is no file at /home/bob/nothing.sh");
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
