//! Checks against the real cluster's partitions, limits, reservations and files.

use hpc_portal_sandbox::Release;
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS},
    on_both_releases,
    portal::Portal,
};

on_both_releases!(
    limits_rights_and_maintenance_are_found,
    directories_are_looked_at_as_the_user,
    the_interactive_command_works
);

async fn check(caller: &Caller, directives: &str) -> Value {
    let draft = json!({ "script": format!("#!/bin/sh\n#SBATCH {directives}\ntrue") });
    caller.post_json(&format!("{JOBS}/check"), &draft).await.expect(200).json()
}

/// Each problem as `severity: message [fix]`.
async fn problems(caller: &Caller, directives: &str) -> String {
    let line = |it: &Value| {
        format!("{}: {} [{}]\n", it["severity"], it["message"], it["fix"]["label"]).replace('"', "")
    };
    check(caller, directives).await["problems"].as_array().unwrap().iter().map(line).collect()
}

async fn limits_rights_and_maintenance_are_found(release: Release) {
    let settings = [
        "PartitionName=vip Nodes=ALL AllowQos=normal",
        "PartitionName=secret Nodes=ALL Hidden=YES",
        "PartitionName=science Nodes=ALL AllowAccounts=faculty",
        "PartitionName=small Nodes=ALL MaxNodes=1",
    ];
    let cluster = cluster::own("limits", release, 4, &settings);
    cluster.sh(
        "root",
        "set -e; sacctmgr -Qi add qos hi; sacctmgr -Qi add qos long flags=PartitionTimeLimit maxwall=3-0
         sacctmgr -Qi add qos brief maxwall=60 maxtresperuser=gres/gpu=4 maxtresmins=cpu=600 maxsubmitjobsperuser=5
         sacctmgr -Qi modify user alice set qos+=brief,long defaultqos=normal
         sacctmgr -Qi add account faculty grptres=cpu=20; sacctmgr -Qi modify account biology set parent=faculty
         sacctmgr -Qi modify user alice where account=hp2c set maxtres=gres/gpu:m2090=6
         scontrol update partition=vip allowqos=hi",
    );
    let portal = Portal::on(&cluster).await;
    let page = portal.sign_in("alice").await;
    let alice = page.api().await;
    let inherits = release != Release::V22_05;

    // The last column is how Slurm itself then treats the job.
    for (directives, says, slurm) in [
        (
            "-p debug -t 31",
            "error: The partition debug allows 30 min, and the job asks for 31 min. It would never start. [Use 30 min]",
            "Partition",
        ),
        (
            "-p small -N2",
            "error: The partition small allows 1 node for one job, and the job needs 2 nodes",
            "Partition",
        ),
        ("-q brief -t 61", "error: The QOS brief allows 1 h, and", "QOSMaxWall"),
        (
            "-q brief -t 5 -N3 --gres=gpu:2",
            "allows 4 GPUs for one user, and the job needs 6 GPUs. It would never start. [Use --gres=gpu:1]",
            "QOSMaxGRESPerUser",
        ),
        ("-q brief -t 60 -n12", "lets a job with 12 cores run for 50 min", "QOSMaxCpuMinutes"),
        ("-q brief -t 5 -a 1-6", "allows 5 queued jobs for one user", "refused"),
        ("-G m2090:7", "error: Your share of the project hp2c allows 6 m2090 GPUs", "AssocMaxGRES"),
        ("-A biology -n21", "error: The project faculty allows 20 cores at once", "AssocGrpCpu"),
        (
            "-q hi",
            "error: The project hp2c does not give you the QOS “hi”. You can use brief, long, normal.",
            "refused",
        ),
        ("-p vip", "error: The partition vip does not take the QOS normal", "refused"),
        ("-A physics", "error: You are not in a project called “physics”", "refused"),
        ("-p science", "error: The project hp2c may not use the partition science", "refused"),
    ] {
        assert_has(&problems(&alice, directives).await, says);
        if let Ok(id) = cluster
            .run("alice", &["sh", "-c", &format!("sbatch --parsable {directives} --wrap=true")])
        {
            let reason =
                async || cluster.sh("root", &format!("squeue -h -t all -o%T,%r -j{}", id.trim()));
            let shown = eventually("a reason", async || {
                Some(reason().await).filter(|it| it != "PENDING,None")
            })
            .await;
            assert!(
                shown.starts_with("PENDING") && (slurm == "refused" || shown.contains(slurm)),
                "{directives}: {shown}"
            );
            cluster.sh("alice", "scancel --me");
        }
    }
    for directives in ["-G1 -q long -t 2-0", "-p secret -t5", "-G m2090:6"]
        .into_iter()
        .chain(inherits.then_some("-p science -A biology"))
    {
        assert_eq!(problems(&alice, directives).await, "", "{directives}");
        let id = alice.submit(&format!("#!/bin/sh\n#SBATCH {directives}\ntrue")).await;
        cluster.wait_for_state(&id, "COMPLETED").await;
    }

    let form = page.get("/jobs/new").await;
    let options = form.between("<select id=\"partition\"", "</select>");
    let entry =
        |name: &str| options.split("<option").find(|it| it.contains(&format!("value=\"{name}\"")));
    assert!(
        entry("vip").is_some_and(|it| it.contains("disabled") && it.contains("needs the QOS hi")),
        "{options}"
    );
    assert_eq!(
        (entry("science").unwrap().contains("disabled"), entry("secret")),
        (!inherits, None)
    );
    portal.visitor().get("/systems/castor").await.lacks("secret");

    cluster.sh("root", "scontrol create reservation reservation=m start=now+20hours duration=120 users=root flags=maint nodes=ALL");
    let warning = eventually("the reservation", async || {
        Some(problems(&alice, "-G1 -t 24:00:00").await).filter(|it| !it.is_empty())
    })
    .await;
    assert!(
        warning.starts_with("warning: Maintenance starts in 20 h")
            && warning.contains("[Use 19 h 4") | warning.contains("[Use 19 h 50"),
        "{warning}"
    );
    assert_eq!(check(&alice, "-G1 -t 24:00:00").await["has_room"], false);
    cluster
        .wait_for_state(&alice.submit("#!/bin/sh\n#SBATCH -t 19:45:00\ntrue").await, "COMPLETED")
        .await;

    cluster.stop_daemon("slurmdbd").unwrap();
    let blind = problems(&alice, "-G1 -q brief -t 61").await;
    assert!(blind.contains("limits are not checked") && !blind.contains("error"), "{blind}");
}

async fn directories_are_looked_at_as_the_user(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let page = portal.sign_in("bob").await;
    let bob = page.api().await;
    let fresh = format!("new {}", getrandom::u32().unwrap());
    let missing_output = if release == Release::V22_05 {
        "error: The output directory"
    } else {
        "warning: The output directory"
    };
    for (directives, says) in [
        (format!("-D '{fresh}/run'"), "/run does not exist, so the job would fail. [Make it]"),
        (format!("-o '{fresh}/%j.log'"), missing_output),
        ("-D /etc/passwd".to_owned(), "error: /etc/passwd is not a directory"),
        ("-D /usr".to_owned(), "error: You cannot write to /usr, so"),
        ("-e /usr/bin/id".to_owned(), "error: You cannot write to /usr/bin/id, so"),
        ("-i /no/input".to_owned(), "warning: The input file /no/input does not exist"),
        ("-x castro01".to_owned(), "may refuse the job. [Use castor01]"),
        ("-D /usr -o /dev/null".to_owned(), "warning: You cannot write in the working directory"),
    ] {
        assert_has(&problems(&bob, &format!("-G1 {directives}")).await, says);
    }
    let unknown_node = json!({ "script": "#!/bin/sh\n#SBATCH -G1 -w nowhere\ntrue" });
    bob.post_json(JOBS, &unknown_node).await.refused(422, "job_refused");

    let directives = format!("-G1 -D '{fresh}/run'");
    let edit = check(&bob, &directives).await["problems"][0]["fix"]["edit"].to_string();
    page.post_form("/jobs/new", &[("system", "castor"), ("script", "id"), ("edit", &edit)])
        .await
        .expect(200);
    assert_eq!(problems(&bob, &directives).await, "");
    assert_eq!(cluster.sh("bob", &format!("ls -A '{fresh}/run'")), "");
}

async fn the_interactive_command_works(release: Release) {
    let cluster = cluster::own("interactive", release, 2, &[]);
    let portal = Portal::on(&cluster).await;
    let alice = portal.api("alice").await;
    let directives =
        "-J \"it's mine\" -t 1:30:00 -N1 -c2 --gres=gpu:2 -o log --array=1-2 -A biology";
    let found = check(&alice, directives).await;
    assert_eq!((&found["has_room"], &found["cost"]["units"]), (&json!(true), &json!(66.0)));

    let typed =
        "echo got $SLURM_JOB_NAME $SLURM_JOB_ACCOUNT $(srun printenv CUDA_VISIBLE_DEVICES); exit";
    let terminal = "import os, sys
child, tty = os.forkpty()
if child == 0: os.execvp('sh', ['sh', '-c', sys.argv[2]])
os.write(tty, sys.argv[1].encode() + b'\\n')
try:
    while text := os.read(tty, 4096): os.write(1, text)
except OSError: pass";
    let printed = cluster.run(
        "alice",
        &[
            "timeout",
            "60",
            "python3",
            "-c",
            terminal,
            typed,
            found["interactive_command"].as_str().unwrap(),
        ],
    );
    assert_has(&printed.unwrap(), "got it's mine biology 0,1");

    cluster.sbatch("bob", "-N2 --gres=gpu:1 --wrap='sleep 600'");
    eventually("the GPUs to be taken", async || {
        (check(&alice, directives).await["has_room"] == false).then_some(())
    })
    .await;
    assert_eq!(check(&alice, "-G2").await["has_room"], true);
}
