//! Checks against the real cluster's partitions, limits, reservations and files.

use hpc_portal_sandbox::{Cluster, Release};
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

/// The problems of a script with these directives, each on a line as `severity: message [fix]`.
async fn problems(caller: &Caller, directives: &str) -> String {
    let to_line = |problem: &Value| {
        let fix = &problem["fix"]["label"];
        format!("{}: {} [{fix}]\n", problem["severity"], problem["message"]).replace('"', "")
    };

    let review = check(caller, directives).await;
    review["problems"].as_array().unwrap().iter().map(to_line).collect()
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
    let browser = portal.sign_in("alice").await;
    let alice = browser.api().await;
    let inherits_rights = release != Release::V22_05;

    each_limit_is_found_as_slurm_enforces_it(&cluster, &alice).await;

    let mut allowed = vec!["-G1 -q long -t 2-0", "-p secret -t5", "-G m2090:6"];
    if inherits_rights {
        allowed.push("-p science -A biology");
    }
    for directives in allowed {
        assert_eq!(problems(&alice, directives).await, "", "{directives}");
        let id = alice.submit(&format!("#!/bin/sh\n#SBATCH {directives}\ntrue")).await;
        cluster.wait_for_state(&id, "COMPLETED").await;
    }

    closed_partitions_cannot_be_chosen(&browser, inherits_rights).await;
    portal.visitor().get("/systems/castor").await.lacks("secret");

    maintenance_is_warned_of(&cluster, &alice).await;

    cluster.stop_daemon("slurmdbd").unwrap();
    let unchecked = problems(&alice, "-G1 -q brief -t 61").await;
    assert_has(&unchecked, "limits are not checked");
    assert!(!unchecked.contains("error"), "{unchecked}");
}

async fn each_limit_is_found_as_slurm_enforces_it(cluster: &Cluster, alice: &Caller) {
    // The last column is how Slurm itself then treats the job.
    for (directives, message, slurm_reason) in [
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
        assert_has(&problems(alice, directives).await, message);
        slurm_does_not_start(cluster, directives, slurm_reason).await;
    }
}

/// Slurm must refuse the job, or keep it waiting for `reason`. With `refused`, any reason will do.
async fn slurm_does_not_start(cluster: &Cluster, directives: &str, reason: &str) {
    let sbatch = format!("sbatch --parsable {directives} --wrap=true");
    let Ok(id) = cluster.run("alice", &["sh", "-c", &sbatch]) else {
        return;
    };

    let status = eventually("a reason", async || {
        let status = cluster.sh("root", &format!("squeue -h -t all -o%T,%r -j{}", id.trim()));
        (status != "PENDING,None").then_some(status)
    })
    .await;
    assert!(status.starts_with("PENDING"), "{directives}: {status}");
    assert!(reason == "refused" || status.contains(reason), "{directives}: {status}");

    cluster.sh("alice", "scancel --me");
}

async fn closed_partitions_cannot_be_chosen(browser: &Caller, inherits_rights: bool) {
    let form = browser.get("/jobs/new").await;
    let options = form.between("<select id=\"partition\"", "</select>");
    let option_for = |partition: &str| {
        let value = format!("value=\"{partition}\"");
        options.split("<option").find(|option| option.contains(&value))
    };

    let vip = option_for("vip").expect(options);
    assert_has(vip, "disabled");
    assert_has(vip, "needs the QOS hi");
    assert_eq!(option_for("science").unwrap().contains("disabled"), !inherits_rights);
    assert_eq!(option_for("secret"), None);
}

async fn maintenance_is_warned_of(cluster: &Cluster, alice: &Caller) {
    let reserve = "scontrol create reservation reservation=m start=now+20hours duration=120 \
        users=root flags=maint nodes=ALL";
    cluster.sh("root", reserve);

    let warning = eventually("the reservation", async || {
        let warning = problems(alice, "-G1 -t 24:00:00").await;
        (!warning.is_empty()).then_some(warning)
    })
    .await;
    assert!(warning.starts_with("warning: Maintenance starts in 20 h"), "{warning}");
    assert!(warning.contains("[Use 19 h 4") || warning.contains("[Use 19 h 50"), "{warning}");
    assert_eq!(check(alice, "-G1 -t 24:00:00").await["has_room"], false);

    let short_enough = alice.submit("#!/bin/sh\n#SBATCH -t 19:45:00\ntrue").await;
    cluster.wait_for_state(&short_enough, "COMPLETED").await;
}

async fn directories_are_looked_at_as_the_user(release: Release) {
    let cluster = cluster::shared(release);
    let portal = Portal::on(cluster).await;
    let browser = portal.sign_in("bob").await;
    let bob = browser.api().await;

    let new_folder = format!("new {}", getrandom::u32().unwrap());
    let missing_output = if release == Release::V22_05 {
        "error: The output directory"
    } else {
        "warning: The output directory"
    };

    for (directives, message) in [
        (format!("-D '{new_folder}/run'"), "/run does not exist, so the job would fail. [Make it]"),
        (format!("-o '{new_folder}/%j.log'"), missing_output),
        ("-D /etc/passwd".to_owned(), "error: /etc/passwd is not a directory"),
        ("-D /usr".to_owned(), "error: You cannot write to /usr, so"),
        ("-e /usr/bin/id".to_owned(), "error: You cannot write to /usr/bin/id, so"),
        ("-i /no/input".to_owned(), "warning: The input file /no/input does not exist"),
        ("-x castro01".to_owned(), "may refuse the job. [Use castor01]"),
        ("-D /usr -o /dev/null".to_owned(), "warning: You cannot write in the working directory"),
    ] {
        assert_has(&problems(&bob, &format!("-G1 {directives}")).await, message);
    }

    let unknown_node = json!({ "script": "#!/bin/sh\n#SBATCH -G1 -w nowhere\ntrue" });
    bob.post_json(JOBS, &unknown_node).await.refused(422, "job_refused");

    let directives = format!("-G1 -D '{new_folder}/run'");
    let edit = check(&bob, &directives).await["problems"][0]["fix"]["edit"].to_string();
    let form = [("system", "castor"), ("script", "id"), ("edit", &edit)];
    browser.post_form("/jobs/new", &form).await.expect(200);

    assert_eq!(problems(&bob, &directives).await, "");
    assert_eq!(cluster.sh("bob", &format!("ls -A '{new_folder}/run'")), "");
}

async fn the_interactive_command_works(release: Release) {
    let cluster = cluster::own("interactive", release, 2, &[]);
    let portal = Portal::on(&cluster).await;
    let alice = portal.api("alice").await;

    let directives =
        "-J \"it's mine\" -t 1:30:00 -N1 -c2 --gres=gpu:2 -o log --array=1-2 -A biology";
    let review = check(&alice, directives).await;
    assert_eq!(review["has_room"], true);
    assert_eq!(review["cost"]["units"], json!(66.0));

    let typed =
        "echo got $SLURM_JOB_NAME $SLURM_JOB_ACCOUNT $(srun printenv CUDA_VISIBLE_DEVICES); exit";
    // This runs a command on a terminal of its own, and types a line there.
    let terminal = "import os, sys
child, tty = os.forkpty()
if child == 0: os.execvp('sh', ['sh', '-c', sys.argv[2]])
os.write(tty, sys.argv[1].encode() + b'\\n')
try:
    while text := os.read(tty, 4096): os.write(1, text)
except OSError: pass";
    let command = review["interactive_command"].as_str().unwrap();
    let printed =
        cluster.run("alice", &["timeout", "60", "python3", "-c", terminal, typed, command]);
    assert_has(&printed.unwrap(), "got it's mine biology 0,1");

    cluster.sbatch("bob", "-N2 --gres=gpu:1 --wrap='sleep 600'");
    eventually("the GPUs to be taken", async || {
        (check(&alice, directives).await["has_room"] == false).then_some(())
    })
    .await;
    assert_eq!(check(&alice, "-G2").await["has_room"], true);
}
