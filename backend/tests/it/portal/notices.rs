//! Notices, with a real SMTP server.

use std::{fs, net::SocketAddr, path::Path};

use hpc_portal_sandbox::Release;
use serde_json::json;
use tokio::process::{Child, Command};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS},
    portal::{Portal, castor, free_address},
};

async fn sorted_titles(caller: &Caller) -> Vec<String> {
    let notices = caller.get("/api/v1/notices").await.json();
    let items = notices["items"].as_array().unwrap();

    let mut titles: Vec<String> =
        items.iter().map(|notice| notice["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    titles
}

/// Starts a mail server that stores what it is sent in `folder`, and stops when it is dropped.
fn start_mail_server(address: SocketAddr, folder: &Path) -> Child {
    Command::new("aiosmtpd")
        .args(["--nosetuid", "--listen", &address.to_string()])
        .args(["--class", "aiosmtpd.handlers.Mailbox"])
        .arg(folder)
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

fn stored_messages(folder: &Path) -> Vec<String> {
    let files = fs::read_dir(folder.join("new")).into_iter().flatten();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

#[tokio::test]
async fn each_event_is_told_once_and_mail_waits_for_its_server() {
    let cluster = cluster::own("notices", Release::V24_11, 2, &[]);
    let address = free_address();
    let mail =
        format!("mail = {{ url = 'smtp://{address}', from = 'Portal <hpc@example.org>' }}\n");
    let mut portal = Portal::start(&(mail + &castor(&cluster, &cluster.slurmrestd_url()))).await;

    let alice = portal.sign_in("alice").await;
    let bob = portal.api("bob").await;
    portal.sql("UPDATE people SET email = name || '@example.org'").await;
    alice.post_form("/notices", &[("failed", "on"), ("email", "on")]).await.expect(303);

    cluster.sbatch("alice", "-J fine --wrap=true");
    let failed = cluster.sbatch("alice", "-J $'bad\\nBcc: x@example.org' --wrap=gromax");
    let array = cluster.sbatch("alice", "-J many -a 0-3 --wrap='exit $SLURM_ARRAY_TASK_ID'");
    cluster.sbatch("bob", "-J unasked --wrap=false");
    let watched = cluster.sbatch("bob", "-J long --hold --wrap='sleep 900'");

    bob.put_json(&format!("{JOBS}/{watched}/watch"), &json!(null)).await.expect(204);
    bob.put_json(&format!("{JOBS}/{failed}/watch"), &json!(null)).await.expect(404);
    cluster.sh("bob", &format!("scontrol release {watched}"));

    eventually("the notices", async || {
        (sorted_titles(&alice).await.len() == 2 && sorted_titles(&bob).await.len() == 1)
            .then_some(())
    })
    .await;

    portal.kill().await;
    cluster.sh("bob", &format!("scancel {watched}"));
    let folder = portal.path("mail");
    let _server = start_mail_server(address, &folder);
    portal.sql("UPDATE outbox SET due = 1").await;
    portal.restart().await;

    eventually("the end", async || (sorted_titles(&bob).await.len() == 2).then_some(())).await;
    assert_eq!(
        sorted_titles(&bob).await,
        [
            format!("Job {watched} “long” started on castor"),
            format!("Job {watched} “long” was cancelled on castor")
        ]
    );
    assert_eq!(
        sorted_titles(&alice).await,
        [
            format!("Job {failed} “bad Bcc: x@example.org” failed on castor"),
            format!("Job {array} “many” failed on castor")
        ]
    );

    both_failures_are_mailed_to_alice(&folder, &failed).await;

    alice.get("/").await.has("2 new");
    alice.get("/notices").await.has("gromax: not found");
    alice.get("/").await.lacks("2 new");
}

async fn both_failures_are_mailed_to_alice(folder: &Path, failed_job: &str) {
    let messages = eventually("the messages", async || {
        let messages = stored_messages(folder);
        (messages.len() >= 2).then_some(messages)
    })
    .await;

    assert_eq!(messages.len(), 2, "{messages:?}");
    for message in &messages {
        assert_has(message, "X-RcptTo: alice@example.org\n");
        assert!(!message.contains("\nBcc"), "{message}");
    }

    let text = messages.concat().replace("=\n", "");
    for part in [
        "A command was not found",
        "gromax: not found",
        "4 tasks: 3 failed, 1 completed",
        &format!("/systems/castor/jobs/{failed_job}"),
    ] {
        assert_has(&text, part);
    }
}
