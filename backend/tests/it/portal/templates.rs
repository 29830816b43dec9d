//! Templates, and running a job again.

use hpc_portal_sandbox::Release;
use reqwest::Method;
use serde_json::json;

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS, send},
    on_both_releases,
    portal::Portal,
};

const TEMPLATES: &str = "/api/v1/templates";

on_both_releases!(a_job_whose_script_is_known_runs_again);

#[tokio::test]
async fn every_shipped_template_runs_its_program() {
    let cluster = cluster::own("templates", Release::V24_11, 2, &[]);
    // PyTorch is too large to install, so only the command that starts it is seen.
    cluster.sh(
        "alice",
        r#"mkdir -p 'my env/bin'; printf '#!/bin/sh\necho ran "$@"\n' | tee "it's \$(id)" >'my env/bin/torchrun'
           chmod +x it* my*/bin/*; echo 'PATH="$HOME/my env/bin:$PATH"' >'my env/bin/activate'"#,
    );
    let portal = Portal::on(&cluster).await;
    let alice = portal.api("alice").await;
    for (id, mut values, runs, says) in [
        ("single-gpu", json!({}), 1, "with GPU 0"),
        ("pytorch", json!({ "environment": "my env" }), 2, "--nnodes=2 --nproc-per-node=2"),
        (
            "pytorch",
            json!({ "environment": "~/my env", "program": "fit.py --lr '1 2'", "gpus": "1" }),
            2,
            "--nproc-per-node=1",
        ),
        ("openmp", json!({ "program": "~/my\\ env/bin/torchrun --fast" }), 1, "ran --fast"),
        ("mpi", json!({ "mpi_module": "hello" }), 16, "ran"),
        ("openmp", json!({}), 1, "ran"),
        ("array", json!({ "runs": "3" }), 3, "ran 3"),
    ] {
        if values["program"].is_null() {
            values["program"] = json!("./it's $(id)");
        }
        let draft =
            alice.post_json(&format!("{TEMPLATES}/{id}/fill"), &values).await.expect(200).json();
        let job = alice.post_json(JOBS, &draft).await.expect(201).json()["id"]
            .as_str()
            .unwrap()
            .to_owned();
        eventually("its end", async || cluster.sh("root", "squeue -h").is_empty().then_some(()))
            .await;
        let printed = cluster.sh("alice", &format!("cat *-{job}[._]*out"));
        assert_eq!(
            printed.lines().filter(|line| line.starts_with("ran")).count(),
            runs,
            "{id}: {printed}"
        );
        assert_has(&printed, says);
    }

    // The script follows its directives when they are changed afterwards.
    let values = json!({ "environment": "my env", "gpus": "4", "nodes": "1" });
    let mut draft = alice.post_json(&format!("{TEMPLATES}/pytorch/fill"), &values).await.json();
    draft["options"]["gpus-per-node"] = json!("2");
    let job = alice.submit_draft(&draft).await;
    cluster.wait_for_state(&job, "COMPLETED").await;
    alice.get(&format!("{JOBS}/{job}/output")).await.has("--nproc-per-node=2");

    let wrong =
        alice.post_json(&format!("{TEMPLATES}/mpi/fill"), &json!({ "nodes": "2 --hold" })).await;
    wrong.refused(422, "job_refused").has("nodes: write a whole number");
}

#[tokio::test]
async fn a_template_has_arguments_and_a_directory() {
    let portal = Portal::start("").await;
    let page = portal.sign_in("alice").await;
    let alice = page.api().await;

    let composed = [("script", "id"), ("directory", "runs/a"), ("arguments", "--fast x")];
    let form = page.post_form("/jobs/templates/new", &composed).await.expect(200);
    assert_eq!([form.field("directory"), form.field("arguments")], ["runs/a", "--fast x"]);

    let mut template = json!({
        "title": "t", "script": "id", "arguments": "--in={{sample}} 'a b'", "directory": "runs/{{sample}}",
    });
    alice
        .put_json(&format!("{TEMPLATES}/my.t"), &template)
        .await
        .refused(422, "invalid")
        .has("arguments:");
    template["parameters"] = json!([{ "name": "sample" }]);
    alice.put_json(&format!("{TEMPLATES}/my.t"), &template).await.expect(204);
    let draft = alice
        .post_json(&format!("{TEMPLATES}/my.t/fill"), &json!({ "sample": "it's 7" }))
        .await
        .json();
    assert_eq!(
        (&draft["arguments"], &draft["directory"]),
        (&json!(["--in=it's 7", "a b"]), &json!("runs/it's 7"))
    );
}

#[tokio::test]
async fn a_users_template_is_their_own_and_an_admins_is_everyones() {
    let portal = Portal::start("").await;
    let alice = portal.api("alice").await;
    let bob = portal.api("bob").await;
    let admin = portal.api("admin").await;
    let put = async |caller: &Caller, id: &str, title: &str| {
        send(
            caller
                .request(Method::PUT, &format!("{TEMPLATES}/{id}"))
                .json(&json!({ "title": title, "script": "id" })),
        )
        .await
    };
    put(&alice, "my.one", "Of alice").await.expect(204);
    put(&alice, "mpi", "Taken over").await.refused(403, "not_allowed");
    put(&alice, "my.two", " ").await.refused(422, "invalid");
    put(&admin, "mpi", "Our MPI").await.expect(204);
    alice.get(TEMPLATES).await.has("Of alice").has("Our MPI");
    bob.get(TEMPLATES).await.lacks("Of alice").has("Our MPI").lacks("One rank on each core");
    bob.delete(&format!("{TEMPLATES}/my.one")).await.expect(404);
    bob.delete(&format!("{TEMPLATES}/mpi")).await.expect(403);
    admin.delete(&format!("{TEMPLATES}/mpi")).await.expect(204);
    alice.delete(&format!("{TEMPLATES}/my.one")).await.expect(204);
    alice.get(TEMPLATES).await.lacks("Of alice").has("One rank on each core");
}

async fn a_job_whose_script_is_known_runs_again(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let alice = portal.api("alice").await;
    let script = async |id: &str| alice.get(&format!("{JOBS}/{id}/script")).await;

    let draft = json!({ "script": "#!/bin/sh\necho mine", "options": { "time": "7" }, "directory": "/scratch/castor/alice" });
    let id =
        alice.post_json(JOBS, &draft).await.expect(201).json()["id"].as_str().unwrap().to_owned();
    assert_eq!(script(&id).await.json(), draft);
    portal.api("bob").await.get(&format!("{JOBS}/{id}/script")).await.expect(404);
    portal.api("admin").await.get(&format!("{JOBS}/{id}/script")).await.expect(403);

    let over_ssh = cluster.sh("alice", "cd $(mktemp -d -p .); printf '#!/bin/sh\\necho by ssh\\n' >'a b.sh'; sbatch --parsable -J 'my job' -t 9 'a b.sh' x");
    cluster.wait_for_state(&over_ssh, "COMPLETED").await;
    // Only later releases tell the command line, once accounting has the job.
    let is_whole =
        |draft: &serde_json::Value| release == Release::V22_05 || draft["options"]["time"] == "9";
    let again = eventually("accounting", async || {
        Some(script(&over_ssh).await.expect(200).json()).filter(is_whole)
    })
    .await;
    assert_eq!(again["arguments"], json!(["x"]));
    let second =
        alice.post_json(JOBS, &again).await.expect(201).json()["id"].as_str().unwrap().to_owned();
    cluster.wait_for_state(&second, "COMPLETED").await;
    let shown = |id: &str| cluster.sh("root", &format!("squeue -h -t all -o'%j %Z' -j{id}"));
    assert_eq!(
        (shown(&second), alice.get(&format!("{JOBS}/{second}/output")).await.text.as_str()),
        (shown(&over_ssh), "by ssh\n")
    );
}
