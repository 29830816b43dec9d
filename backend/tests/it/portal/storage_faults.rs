//! Deletes and purge checks on a file system, or with a Slurm, that fails.

use hpc_portal_sandbox::{Cluster, Release, has_separate_users};
use serde_json::json;

use super::{files::recursive_url, storage::storage_feed};
use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Answer, Caller},
    portal::{Portal, castor},
};

const SCRATCH: &str = "/scratch/castor/alice";
/// What alice is told of the files of `make_old_files`.
const PURGE_WARNING: &str =
    "6 files of yours on /scratch will be purged: 1 at any time now, and the next from";

/// A script that stands in front of the SFTP server. It holds listings back while `~/slow` exists,
/// and puts a new file beside one called `trigger` as that is removed.
const MEDDLER: &str = r#"
import os, subprocess, sys, time
server = subprocess.Popen(['/usr/lib/openssh/sftp-server'], stdin=subprocess.PIPE)
while head := sys.stdin.buffer.read(4):
    packet = sys.stdin.buffer.read(int.from_bytes(head, 'big'))
    while packet[0] == 11 and os.path.exists('/home/alice/slow'):
        time.sleep(0.1)
    if packet[0] == 13 and packet.endswith(b'/trigger'):
        open(os.path.dirname(packet[9:]) + b'/late', 'w').close()
    server.stdin.write(head + packet)
    server.stdin.flush()
"#;

/// Makes one file that is due to be purged, and five in `inner` that soon will be.
fn make_old_files(cluster: &Cluster) {
    let make_inner =
        "mkdir inner; for age in 20 21 22 23 24; do touch -d \"$age days ago\" inner/$age; done";
    cluster.sh("alice", &format!("cd {SCRATCH}; {make_inner}; touch -d '40 days ago' due"));
}

/// Scans again, and returns the page, which must still warn of all the old files.
async fn rescan(alice: &Caller) -> Answer {
    alice.get("/storage/purge?rescan=true").await.expect(200).has(PURGE_WARNING)
}

/// Each page must say that the last check failed, and still warn of the old files.
async fn assert_check_fails(alice: &Caller, reason: &str) {
    rescan(alice).await.has("The check failed").has(reason).lacks("Safe");

    for path in ["/", "/storage"] {
        alice.get(path).await.has(PURGE_WARNING).has("The check of /scratch failed");
    }
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_folder_that_may_not_be_read_keeps_the_last_good_list() {
    assert!(has_separate_users(), "this test needs root");
    let cluster = cluster::own("closed-folder", Release::V24_11, 2, &[]);
    let portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    make_old_files(&cluster);
    rescan(&alice).await.lacks("check failed");

    for mode in ["000", "600"] {
        cluster.sh("root", &format!("chmod {mode} {SCRATCH}/inner"));
        assert_check_fails(&alice, "You may not read").await;

        cluster.sh("root", &format!("chmod 700 {SCRATCH}/inner"));
        rescan(&alice).await.lacks("check failed");
    }
}

#[tokio::test]
async fn what_fails_half_way_or_cannot_be_known_is_said() {
    let cluster = cluster::own("storage-faults", Release::V24_11, 2, &[]);
    cluster.sh("alice", &format!("cat > meddler.py <<'END'{MEDDLER}END"));
    let settings = castor(&cluster, &cluster.slurmrestd_url())
        .replace("\"/usr/lib/openssh/sftp-server\"", "\"python3\", \"/home/alice/meddler.py\"");
    let portal = Portal::start(&settings).await;

    a_delete_that_stops_names_what_is_gone(&cluster, &portal).await;
    a_failed_scan_keeps_the_last_good_list(&cluster, &portal).await;
    home_follows_the_files_that_are_kept(&cluster, &portal).await;
    unknown_projects_are_not_shown_as_none(&cluster, &portal).await;
}

async fn a_delete_that_stops_names_what_is_gone(cluster: &Cluster, portal: &Portal) {
    cluster.sh("alice", "mkdir -p run/m run/z/deep; touch run/a run/m/trigger run/z/deep/{1..200}");

    let alice = portal.api("alice").await;
    let stopped = alice.delete(&recursive_url("run")).await;
    stopped
        .refused(409, "partly_deleted")
        .has("/home/alice/run/m could not be deleted.")
        .has("after 203 of 206 entries")
        .has("gone: /home/alice/run/m/trigger and /home/alice/run/z with all that it held.");
    assert_eq!(cluster.sh("alice", "find run | sort | xargs"), "run run/a run/m run/m/late");
}

async fn a_failed_scan_keeps_the_last_good_list(cluster: &Cluster, portal: &Portal) {
    let alice = portal.sign_in("alice").await;
    make_old_files(cluster);
    rescan(&alice).await.lacks("check failed");

    cluster.sh("alice", &format!("cd {SCRATCH}; mv inner renamed; mv due late"));
    eventually("the renamed files", async || {
        let page = alice.get("/storage/purge").await.lacks("Safe");
        page.text.contains("renamed/20").then_some(())
    })
    .await;

    cluster.sh("alice", &format!("cd {SCRATCH}; mv renamed inner; mv late due"));
    rescan(&alice).await;

    // The list is made a century older, so that the next visit scans.
    let backdate =
        "UPDATE purge_lists SET list = REPLACE(list, '\"made_at\":\"20', '\"made_at\":\"19')";
    portal.sql(backdate).await;
    cluster.sh("alice", "touch slow");
    alice.get("/storage").await.has(PURGE_WARNING).has("did not end in time");
    cluster.sh("alice", "rm slow");

    rescan(&alice).await.lacks("check failed");
    cluster.sh("root", &format!("mv {SCRATCH} {SCRATCH}.away"));
    assert_check_fails(&alice, "is not there, or is not mounted").await;

    cluster.sh("root", &format!("mv {SCRATCH}.away {SCRATCH}"));
    rescan(&alice).await.lacks("check failed");
}

async fn home_follows_the_files_that_are_kept(cluster: &Cluster, portal: &Portal) {
    let alice = portal.sign_in("alice").await;
    let form = [
        ("system", "castor"),
        ("tier", "/scratch"),
        ("destination", "/project/hp2c"),
        ("_page", "/storage/purge"),
    ];
    let refused = alice.post_form("/storage/purge", &form).await.expect(422);
    refused.has("Tick at least one file").has("aria-invalid").has("selected=\"\">/project/hp2c");

    let keep = async |selection: (&str, &str)| {
        let sent = alice.post_form("/storage/purge", &[&form[..], &[selection]].concat()).await;
        let sent = sent.expect(303);
        assert_has(sent.header("set-cookie"), "move+your+files");

        let job = sent.header("location").rsplit('/').next().unwrap();
        cluster.wait_for_state(job, "COMPLETED").await;
    };
    let home_page = async || {
        eventually("the check to end", async || {
            let page = alice.get("/").await;
            let is_checking = page.text.contains("did not end in time");
            (!is_checking).then_some(page)
        })
        .await
    };

    let due = format!("{SCRATCH}/due");
    keep(("path", &due)).await;
    home_page().await.has("5 files of yours on /scratch will be purged: the first from");

    keep(("all", "")).await;
    home_page().await.lacks("will be purged");
}

async fn unknown_projects_are_not_shown_as_none(cluster: &Cluster, portal: &Portal) {
    let alice = portal.sign_in("alice").await;
    let feed = storage_feed(portal);
    let quota = "Disk quotas for grp hp2c\nFilesystem kbytes quota limit\n/project 9 0 9 - 1 0 0 -";
    feed.post_text("/api/v1/systems/castor/storage/quotas", quota).await.expect(200);
    alice.get("/").await.has("on /project is full");

    cluster.stop_daemon("slurmdbd").unwrap();
    eventually("the portal to miss accounting", async || {
        alice.get("/").await.text.contains("quotas are unknown while Slurm").then_some(())
    })
    .await;

    alice.get("/storage").await.has("Your places here are unknown").lacks("your first project");
    alice.get("/files?path=/project/hp2c").await.has("which projects are yours").lacks("Rename it");

    let request = json!({ "paths": [format!("{SCRATCH}/a")], "destination": "/project/hp2c" });
    let answer = alice.api().await.post_json("/api/v1/systems/castor/storage/keep", &request).await;
    answer.refused(503, "slurm_unavailable");
}
