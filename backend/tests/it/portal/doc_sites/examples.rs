//! The docs' scripts and modules, held against a real Slurm.

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    cluster, eventually,
    portal::{Portal, castor, free_address},
};

fn script(option: &str) -> String {
    format!(
        "```sh\n#!/bin/bash\n#SBATCH --time=5\n#SBATCH {option}\nmodule load gcc/12 retired/1.0\n```\n\n"
    )
}

#[tokio::test]
async fn admin_lists_the_examples_that_no_longer_work() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::on(cluster).await;
    let admin = portal.sign_in("admin").await;
    let api = admin.api().await;

    let options = [
        "--gpus=1",
        "--partition=<yours>",
        "--account=theirs",
        "--partition=closed-down",
        "--gpus-per-node=64",
    ];
    api.write("examples", &options.map(script).concat()).await;

    let page = eventually("the nodes to be known", async || {
        Some(admin.get("/admin").await)
            .filter(|page| !page.text.contains("scripts are not checked"))
    })
    .await;
    page.has("Script 4: Castor would refuse line 3")
        .has("Script 5: ")
        .has("modules are not checked")
        .lacks("Script 1: ")
        .lacks("Script 2: ")
        .lacks("Script 3: ");

    let catalogue = json!({ "packages": [{ "name": "gcc", "modules": ["gcc/12.2"] }] });
    api.publish("software", "castor", &catalogue).await;
    admin.get("/admin").await.has("No system has the module retired/1.0.").lacks("the module gcc");
}

#[tokio::test]
async fn without_slurm_the_scripts_are_unknown_and_not_fine() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::start(&castor(cluster, &format!("http://{}", free_address()))).await;

    let page = portal.sign_in("admin").await.get("/admin").await;
    page.has("nodes of Castor now, so scripts are not checked").lacks("Each script fits");
}
