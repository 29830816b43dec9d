//! Templates, and running a job again.

use hpc_portal_sandbox::{Cluster, Release};
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Answer, Caller, JOBS},
    on_both_releases,
    portal::Portal,
};

const TEMPLATES: &str = "/api/v1/templates";

on_both_releases!(a_job_whose_script_is_known_runs_again);

async fn fill(caller: &Caller, template: &str, values: &Value) -> Answer {
    caller.post_json(&format!("{TEMPLATES}/{template}/fill"), values).await
}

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

    each_template_runs(&cluster, &alice).await;

    // NetPIPE fails unless its two ranks find each other.
    let values = json!({ "program": "NPopenmpi -u 8 -n 5", "mpi_module": "openmpi", "ranks": "1" });
    let job = alice.submit_draft(&fill(&alice, "mpi", &values).await.json()).await;
    cluster.wait_for_state(&job, "COMPLETED").await;

    // The script follows its directives when they are changed afterwards.
    let values = json!({ "environment": "my env", "gpus": "4", "nodes": "1" });
    let mut draft = fill(&alice, "pytorch", &values).await.json();
    draft["options"]["gpus-per-node"] = json!("2");
    let job = alice.submit_draft(&draft).await;
    cluster.wait_for_state(&job, "COMPLETED").await;
    alice.get(&format!("{JOBS}/{job}/output")).await.has("--nproc-per-node=2");

    let smuggled_option = fill(&alice, "mpi", &json!({ "nodes": "2 --hold" })).await;
    smuggled_option.refused(422, "job_refused").has("nodes: write a whole number");
}

async fn each_template_runs(cluster: &Cluster, alice: &Caller) {
    for (template, mut values, expected_runs, expected_text) in [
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

        let draft = fill(alice, template, &values).await.expect(200).json();
        let job = alice.submit_draft(&draft).await;
        eventually("its end", async || cluster.sh("root", "squeue -h").is_empty().then_some(()))
            .await;

        let printed = cluster.sh("alice", &format!("cat *-{job}[._]*out"));
        let runs = printed.lines().filter(|line| line.starts_with("ran")).count();
        assert_eq!(runs, expected_runs, "{template}: {printed}");
        assert_has(&printed, expected_text);
    }
}

#[tokio::test]
async fn a_template_has_arguments_and_a_directory() {
    let portal = Portal::start("").await;
    let browser = portal.sign_in("alice").await;
    let alice = browser.api().await;

    let composed = [("script", "id"), ("directory", "runs/a"), ("arguments", "--fast x")];
    let form = browser.post_form("/jobs/templates/new", &composed).await.expect(200);
    assert_eq!([form.field("directory"), form.field("arguments")], ["runs/a", "--fast x"]);

    let path = format!("{TEMPLATES}/my.t");
    let mut template = json!({
        "title": "t",
        "script": "id",
        "arguments": "--in={{sample}} 'a b'",
        "directory": "runs/{{sample}}",
    });
    alice.put_json(&path, &template).await.refused(422, "invalid").has("arguments:");

    template["parameters"] = json!([{ "name": "sample" }]);
    alice.put_json(&path, &template).await.expect(204);

    let draft = fill(&alice, "my.t", &json!({ "sample": "it's 7" })).await.json();
    assert_eq!(draft["arguments"], json!(["--in=it's 7", "a b"]));
    assert_eq!(draft["directory"], "runs/it's 7");
}

#[tokio::test]
async fn a_users_template_is_their_own_and_an_admins_is_everyones() {
    let portal = Portal::start("").await;
    let alice = portal.api("alice").await;
    let bob = portal.api("bob").await;
    let admin = portal.api("admin").await;
    let put = async |caller: &Caller, id: &str, title: &str| {
        let template = json!({ "title": title, "script": "id" });
        caller.put_json(&format!("{TEMPLATES}/{id}"), &template).await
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

    admin.delete(&format!("{TEMPLATES}/mpi")).await.expect(403).has("but not deleted");
    let in_browser = portal.sign_in("admin").await;
    in_browser.post_form("/jobs/templates/mpi/delete", &[]).await.has("but not deleted");
}

async fn a_job_whose_script_is_known_runs_again(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let alice = portal.api("alice").await;
    let get_script = async |id: &str| alice.get(&format!("{JOBS}/{id}/script")).await;

    let draft = json!({
        "script": "#!/bin/sh\necho mine",
        "options": { "time": "7" },
        "directory": "/scratch/castor/alice",
    });
    let id = alice.submit_draft(&draft).await;
    assert_eq!(get_script(&id).await.json(), draft);
    portal.api("bob").await.get(&format!("{JOBS}/{id}/script")).await.expect(404);
    portal.api("admin").await.get(&format!("{JOBS}/{id}/script")).await.expect(403);

    let sbatch = "cd $(mktemp -d -p .); printf '#!/bin/sh\\necho by ssh\\n' >'a b.sh'; \
        sbatch --parsable -J 'my job' -t 9 'a b.sh' x";
    let over_ssh = cluster.sh("alice", sbatch);
    cluster.wait_for_state(&over_ssh, "COMPLETED").await;

    // Only later releases tell the command line, once accounting has the job.
    let recovered = eventually("accounting", async || {
        let draft = get_script(&over_ssh).await.expect(200).json();
        let is_whole = release == Release::V22_05 || draft["options"]["time"] == "9";
        is_whole.then_some(draft)
    })
    .await;
    assert_eq!(recovered["arguments"], json!(["x"]));

    let rerun = alice.submit_draft(&recovered).await;
    cluster.wait_for_state(&rerun, "COMPLETED").await;

    let name_and_directory =
        |id: &str| cluster.sh("root", &format!("squeue -h -t all -o'%j %Z' -j{id}"));
    assert_eq!(name_and_directory(&rerun), name_and_directory(&over_ssh));
    assert_eq!(alice.get(&format!("{JOBS}/{rerun}/output")).await.text, "by ssh\n");
}
