//! The options of a SPANK plugin, and a script's arguments.

use hpc_portal_sandbox::{PLUGIN_OPTIONS, Release};
use serde_json::json;

use super::outcome;
use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::JOBS,
    on_both_releases,
    portal::{Portal, castor},
};

on_both_releases!(a_plugin_gets_its_options_and_a_script_its_arguments);

const HOME: &str = "/home/bob";
const SCRIPT: &str = r#"#!/bin/bash
#SBATCH -t5 --greeting "good day" --greet-l
echo "script: $GREETING, input=$1, $# arguments"
srun printenv GREETING
env | grep SPANK | sort
"#;

async fn a_plugin_gets_its_options_and_a_script_its_arguments(release: Release) {
    let cluster = cluster::shared(release);
    let settings = castor(cluster, &cluster.slurmrestd_url()) + PLUGIN_OPTIONS;
    let portal = Portal::start(&settings).await;
    let browser = portal.sign_in("bob").await;
    let bob = browser.api().await;

    std::fs::write(cluster.home_on_host("bob").join("greet.sh"), SCRIPT).unwrap();
    let their_id = cluster.sbatch("bob", "greet.sh sample7.fq --hold");
    let theirs = outcome(cluster, &their_id, HOME).await;
    assert_has(
        &theirs.output,
        "script: good day!, input=sample7.fq, 2 arguments\ngood day!\nSLURM_SPANK_",
    );

    let draft = json!({
        "script": SCRIPT,
        "options": {},
        "directory": null,
        "arguments": ["sample7.fq", "--hold"],
    });
    let our_id = bob.submit_draft(&draft).await;
    assert_eq!(outcome(cluster, &our_id, HOME).await, theirs);
    assert_eq!(bob.get(&format!("{JOBS}/{our_id}/script")).await.json(), draft);

    let composer = browser.get(&format!("/jobs/new?system=castor&again={our_id}")).await;
    assert_eq!(composer.field("arguments"), "sample7.fq --hold");

    let their_draft = eventually("the arguments that sbatch was given", async || {
        let draft = bob.get(&format!("{JOBS}/{their_id}/script")).await.expect(200).json();
        draft["arguments"].is_array().then_some(draft)
    })
    .await;
    let id = bob.submit_draft(&their_draft).await;
    assert_eq!(outcome(cluster, &id, HOME).await, theirs);

    let with_option = json!({ "script": SCRIPT, "options": { "greeting": "hi" } });
    let id = bob.submit_draft(&with_option).await;
    assert_has(&outcome(cluster, &id, HOME).await.output, "script: hi!, input=, 0");

    let form = [("system", "castor"), ("key", "k"), ("script", SCRIPT), ("arguments", "it's")];
    browser.post_form("/jobs/new", &form).await.expect(422).has("a quote that is not closed");
}

#[tokio::test]
async fn an_option_that_the_site_does_not_declare_is_named_for_what_it_probably_is() {
    let cluster = cluster::shared(Release::V24_11);
    let settings = castor(cluster, &cluster.slurmrestd_url());
    let script = "#!/bin/bash\n#SBATCH -t5 --container-image=/scratch/image.sqsh\n#SBATCH --uenv=tools/1:v1\nenv";

    let plain = Portal::start(&settings).await;
    let forced = json!({ "script": script, "force": true });
    let refusal = plain.api("bob").await.post_json(JOBS, &forced).await;
    refusal
        .refused(422, "job_refused")
        .has("the container plugin pyxis")
        .has("the plugin uenv")
        .has("srun line");

    let presets = "plugins = ['cscs_container_engine', 'uenv']\nenforce_gres_binding = true";
    let declared = Portal::start(&(settings + presets)).await;
    let id = declared.api("bob").await.submit(&script.replace("-t5", "-t5 -G1")).await;

    let printed = outcome(cluster, &id, HOME).await.output;
    assert_has(
        &printed,
        "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image=/scratch/image.sqsh",
    );
    assert_has(&printed, "SLURM_SPANK__SLURM_SPANK_OPTION_uenv_mount_uenv=tools/1:v1");
    // A login profile would spoil a container's variables.
    assert!(!printed.contains("MODULEPATH"), "{printed}");
    assert_has(&cluster.sh("root", &format!("scontrol show job {id}")), "GresEnforceBind=Yes");
}
