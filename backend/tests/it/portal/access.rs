//! The guide to logging in to a system, its first steps, and asking for help with a job.

use std::{fs, process::Command};

use hpc_portal_sandbox::Release;
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    http::{CASTOR, Caller, JOBS},
    inbox::Inbox,
    portal::{Portal, castor},
};

fn stdout_of(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

/// Whether the caller may use Castor, and which of the first steps they have done.
async fn first_steps(caller: &Caller) -> Value {
    let guide = caller.get(&format!("{CASTOR}/access")).await.json();
    let steps = guide["steps"].as_array().unwrap();
    let done: Vec<&Value> = steps.iter().map(|step| &step["is_done"]).collect();

    json!([guide["may_use"], done])
}

#[tokio::test]
async fn openssh_agrees_with_the_settings_and_fingerprints_on_the_page() {
    let portal = Portal::start("").await;
    let person = portal.api("a.b@ad.example").await;
    let guide = person.get(&format!("{CASTOR}/access")).await.json();
    let file = portal.path("file").to_str().unwrap().to_owned();
    fs::write(&file, guide["ssh_config"].as_str().unwrap()).unwrap();

    let ssh_command = guide["commands"][0]["ssh"].as_str().unwrap();
    let ssh_arguments: Vec<&str> = ssh_command.split(' ').skip(1).collect();
    let from_config = vec!["-G", "-F", &file, "castor"];
    let from_command = [&["-G", "-F", "none"], &ssh_arguments[..]].concat();
    for arguments in [from_config, from_command] {
        for setting in [
            "user a.b@ad.example\n",
            "hostname castor.example.org\n",
            "proxyjump a.b@ad.example@ela.example.org\n",
        ] {
            assert_has(&stdout_of("ssh", &arguments), setting);
        }
    }

    let rsync_command = guide["commands"][1]["rsync"].as_str().unwrap();
    assert_has(rsync_command, "castor.example.org:/scratch/castor/a.b@ad.example/");

    let record = portal.visitor().get(CASTOR).await;
    fs::write(&file, record.between("\"host_keys\":[\"", "\"")).unwrap();
    let fingerprint = guide["host_keys"][0]["fingerprint"].as_str().unwrap();
    assert_has(&stdout_of("ssh-keygen", &["-lf", &file]), fingerprint);

    let bad_key = json!({ "record": { "name": "X", "access": { "host_keys": ["SHA256:abc"] } } });
    let admin = portal.api("admin").await;
    admin.put_json("/api/v1/content/systems/x", &bad_key).await.expect(422).has("host_keys[0]");
}

#[tokio::test]
async fn first_steps_follow_the_real_state_and_help_is_read_before_it_is_sent() {
    let cluster = cluster::own("first-steps", Release::V24_11, 2, &[]);
    let inbox = Inbox::start().await;
    let castor = castor(&cluster, &cluster.slurmrestd_url());
    let settings = format!("site.help_email = 'help@example.org'\n{}{castor}", inbox.settings);
    let portal = Portal::start(&settings).await;
    let alice = portal.sign_in("alice").await;
    let bob = portal.sign_in("bob").await;

    assert_eq!(first_steps(&portal.visitor()).await, json!([null, [false, false, false, false]]));
    let carol = portal.sign_in("carol").await;
    assert_eq!(first_steps(&carol).await, json!([false, [true, true, false, false]]));
    assert_eq!(first_steps(&alice).await, json!([true, [true, true, true, false]]));
    alice.get("/").await.has("New here?");

    let script = "#!/bin/bash\n#SBATCH -t5\nseq 1000\ngromax # hunter2";
    let job = alice.api().await.submit(script).await;
    assert_eq!(first_steps(&alice).await, json!([true, [true, true, true, true]]));
    cluster.wait_for_state(&job, "FAILED").await;
    alice.diagnosis(&job, "command_not_found").await;

    let form = format!("/systems/castor/jobs/{job}/help");
    bob.get(&form).await.expect(404);
    portal.sign_in("admin").await.get(&form).await.expect(403);
    alice
        .get(&form)
        .await
        .has("help@example.org")
        .has("hunter2")
        .has("gromax: command not found")
        .has("\n999\n")
        .lacks("\n500\n");

    an_edited_report_is_sent(&portal, &inbox, &alice, &job).await;

    for count in 2..=11 {
        let status = if count > 10 { 429 } else { 303 };
        let question = count.to_string();
        alice.post_form(&form, &[("question", &question), ("report", "")]).await.expect(status);
    }
}

async fn an_edited_report_is_sent(portal: &Portal, inbox: &Inbox, alice: &Caller, job: &str) {
    let form = format!("/systems/castor/jobs/{job}/help");
    let draft = alice.get(&format!("{JOBS}/{job}/help")).await.json();
    let report = draft["report"].as_str().unwrap().replace("hunter2", "");

    let without_question = [("question", " "), ("report", &report)];
    alice.post_form(&form, &without_question).await.expect(422).has("gromax");

    portal.sql("UPDATE people SET email = 'alice@example.org'").await;
    for _ in 0..2 {
        let fields = [("question", "Why?\r\nBcc: x@example.org"), ("report", &report)];
        let sent = alice.post_form(&form, &fields).await.expect(303);
        assert_has(&sent.cookies(), "on+its+way");
    }

    let message = inbox.letter("Why?").await;
    for part in [
        "Reply-To: alice@example.org",
        "X-RcptTo: help@example.org\n",
        "seq 1000",
        "command not found",
        "Explanation",
    ] {
        assert_has(&message, part);
    }
    assert!(!message.contains("hunter2"));
}
