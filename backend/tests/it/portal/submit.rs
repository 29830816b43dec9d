//! Submitting a job: refusals, scripts from the cluster, limits, and insisting against a check.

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

    let alice = portal.sign_in("alice").await;
    let page = alice.post_form("/jobs/new", &form).await.expect(422);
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

    let page =
        bob.get("/jobs/new?file=runs/my%20job.sh").await.expect(200).has("Windows line ends");
    assert_eq!(page.field("job-name"), "my job.sh");
    assert_eq!(page.field("time"), "7");
    assert_eq!(page.field("directory"), "/home/bob/runs");

    let missing = bob.get("/jobs/new?file=nothing.sh").await;
    missing.expect(404).has("There is no file at /home/bob/nothing.sh");
}

#[tokio::test]
async fn a_short_list_of_very_long_host_names_is_refused() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let script = format!("#!/bin/sh\n#SBATCH --nodelist={}[1-100000]\ntrue", "a".repeat(60_000));

    let form = [("system", "castor"), ("time", "5"), ("script", &script)];
    let page = send(portal.visitor().request(Method::POST, "/jobs/new").form(&form)).await;
    page.expect(403).has("longer than 64 characters");

    let alice = portal.api("alice").await;
    let review = alice.post_json(&format!("{JOBS}/check"), &json!({ "script": script })).await;
    review.has("longer than 64 characters");
    portal.visitor().get("/healthz").await.expect(200);
}

#[tokio::test]
async fn limits_are_named() {
    let cluster = cluster::shared(Release::V24_11);
    let limits = "limits = { script_bytes = 1024, submissions_per_minute = 1 }\n";
    let settings = limits.to_owned() + &castor(cluster, &cluster.slurmrestd_url());
    let portal = Portal::start(&settings).await;
    let alice = portal.api("alice").await;

    let too_long = json!({ "script": "#".repeat(1025) });
    alice.post_json(JOBS, &too_long).await.refused(413, "too_large").has("1 KiB");

    let draft = json!({ "script": "#!/bin/sh\ntrue" });
    alice.submit_draft(&draft).await;
    alice.post_json(JOBS, &draft).await.refused(429, "too_many_submissions");
}

#[tokio::test]
async fn slurm_has_the_last_word_when_the_person_insists() {
    // This Slurm does not enforce the limit that its accounting holds, as one with a job_submit
    // plugin may not.
    let cluster =
        cluster::own("last-word", Release::V24_11, 2, &["AccountingStorageEnforce=associations"]);
    cluster.sh("root", "sacctmgr -Qi modify qos normal set maxwall=10");
    let portal = Portal::on(&cluster).await;
    let browser = portal.sign_in("alice").await;
    let alice = browser.api().await;

    let script = "#!/bin/sh\n#SBATCH -G1 -t 20 -J insisted\ntrue";
    let refusal =
        alice.post_json(JOBS, &json!({ "script": script })).await.refused(422, "job_refused");
    assert_eq!(refusal.json()["problems"][0]["can_force"], true);

    let forced =
        alice.post_json(JOBS, &json!({ "script": script, "force": true })).await.expect(201).json();

    let id = forced["id"].as_str().unwrap();
    assert_eq!(forced["problems"][0]["severity"], "warning");
    cluster.wait_for_state(id, "COMPLETED").await;
    alice.get(&format!("{JOBS}/{id}/script")).await.lacks("force");

    let form =
        |action| [("system", "castor"), ("key", "k"), ("script", script), ("action", action)];
    browser.post_form("/jobs/new", &form("submit")).await.expect(422).has("Submit anyway");

    let forcing = form("force");
    let (first, second) = tokio::join!(
        browser.post_form("/jobs/new", &forcing),
        browser.post_form("/jobs/new", &forcing)
    );
    assert_eq!(first.expect(303).header("location"), second.expect(303).header("location"));
    assert_eq!(cluster.jobs_named("insisted").len(), 2);

    for (directives, message) in [("--gres=gpu:9", "Slurm said"), ("--tiem=5", "Write --time")] {
        let draft =
            json!({ "script": format!("#!/bin/sh\n#SBATCH {directives}\ntrue"), "force": true });
        alice.post_json(JOBS, &draft).await.refused(422, "job_refused").has(message);
    }

    cluster.sh("alice", "mkdir logs");
    for folder in ["logs/", "logs"] {
        let draft = json!({ "script": format!("#!/bin/sh\n#SBATCH -t5 -o {folder}\ntrue") });
        let refused = alice.post_json(JOBS, &draft).await.refused(422, "job_refused");
        refused.has("is a folder").has("Use logs/slurm-%j.out");
    }
}

#[tokio::test]
async fn the_editor_is_offered_only_what_a_job_can_use() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let admin = portal.sign_in_as("root-admin", "admin").await.api().await;
    let package = json!({ "name": "fftw", "modules": ["gcc/13 fftw/3"], "default": "fftw/3" });
    admin.publish("software", "castor", &json!({ "packages": [package] })).await;

    let alice = portal.sign_in("alice").await;
    let offered = alice.get("/live/completions?system=castor").await.expect(200).json();
    let options = offered["options"].as_array().unwrap();
    let option = |name: &str| options.iter().find(|option| option["name"] == name);

    assert_eq!(offered["modules"], json!([{ "label": "gcc/13 fftw/3", "detail": "default" }]));
    assert!(option("account").unwrap()["values"].to_string().contains("biology"));
    assert_eq!(option("hold").unwrap()["needs_value"], false);
    assert_eq!(option("wrap"), None);

    let elsewhere = alice.get("/live/completions?system=pollux").await;
    elsewhere.expect(200).has("mail-type").lacks("fftw").lacks("biology");
}
