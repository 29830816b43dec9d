//! The way in, and asking for help.

use std::{fs, process::Command};

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    http::{CASTOR, Caller, JOBS},
    inbox::Inbox,
    portal::{Portal, castor},
};

fn output(program: &str, arguments: &[&str]) -> String {
    String::from_utf8(Command::new(program).args(arguments).output().unwrap().stdout).unwrap()
}

#[tokio::test]
async fn openssh_agrees_with_the_settings_and_fingerprints_on_the_page() {
    let portal = Portal::start("").await;
    let guide = portal.api("a.b@ad.example").await.get(&format!("{CASTOR}/access")).await.json();
    let file = portal.path("file").to_str().unwrap().to_owned();
    fs::write(&file, guide["ssh_config"].as_str().unwrap()).unwrap();
    let line: Vec<&str> =
        guide["commands"][0]["ssh"].as_str().unwrap().split(' ').skip(1).collect();
    for arguments in
        [vec!["-G", "-F", &file, "castor"], [&["-G", "-F", "none"], &line[..]].concat()]
    {
        for part in [
            "user a.b@ad.example\n",
            "hostname castor.example.org\n",
            "proxyjump a.b@ad.example@ela.example.org\n",
        ] {
            assert_has(&output("ssh", &arguments), part);
        }
    }
    assert_has(
        guide["commands"][1]["rsync"].as_str().unwrap(),
        "castor.example.org:/scratch/castor/a.b@ad.example/",
    );
    let record = portal.visitor().get(CASTOR).await;
    fs::write(&file, record.between("\"host_keys\":[\"", "\"")).unwrap();
    assert_has(
        &output("ssh-keygen", &["-lf", &file]),
        guide["host_keys"][0]["fingerprint"].as_str().unwrap(),
    );
    let bad = json!({ "record": { "name": "X", "access": { "host_keys": ["SHA256:abc"] } } });
    portal
        .api("admin")
        .await
        .put_json("/api/v1/content/systems/x", &bad)
        .await
        .expect(422)
        .has("host_keys[0]");
}

#[tokio::test]
async fn first_steps_follow_the_real_state_and_help_is_read_before_it_is_sent() {
    let cluster = cluster::own("first-steps", Release::V24_11, 2, &[]);
    let inbox = Inbox::start().await;
    let portal = Portal::start(&format!(
        "site.help_email = 'help@example.org'\n{}{}",
        inbox.settings,
        castor(&cluster, &cluster.slurmrestd_url())
    ))
    .await;
    let steps = async |caller: &Caller| {
        let guide = caller.get(&format!("{CASTOR}/access")).await.json();
        json!([
            guide["may_use"],
            guide["steps"].as_array().unwrap().iter().map(|it| &it["is_done"]).collect::<Vec<_>>()
        ])
    };
    let alice = portal.sign_in("alice").await;
    let bob = portal.sign_in("bob").await;
    assert_eq!(steps(&portal.visitor()).await, json!([null, [false, false, false, false]]));
    assert_eq!(
        steps(&portal.sign_in("carol").await).await,
        json!([false, [true, true, false, false]])
    );
    assert_eq!(steps(&alice).await, json!([true, [true, true, true, false]]));
    alice.get("/").await.has("New here?");
    let job =
        alice.api().await.submit("#!/bin/bash\n#SBATCH -t5\nseq 1000\ngromax # hunter2").await;
    assert_eq!(steps(&alice).await, json!([true, [true, true, true, true]]));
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
    let report = alice.get(&format!("{JOBS}/{job}/help")).await.json()["report"]
        .as_str()
        .unwrap()
        .replace("hunter2", "");
    alice
        .post_form(&form, &[("question", " "), ("report", &report)])
        .await
        .expect(422)
        .has("gromax");
    portal.sql("UPDATE people SET email = 'alice@example.org'").await;
    for _ in 0..2 {
        let fields = [("question", "Why?\r\nBcc: x@example.org"), ("report", &report)];
        let sent = alice.post_form(&form, &fields).await.expect(303);
        assert_has(&sent.cookies(), "on+its+way");
    }
    let letter = inbox.letter("Why?").await;
    for part in [
        "Reply-To: alice@example.org",
        "X-RcptTo: help@example.org\n",
        "seq 1000",
        "command not found",
        "Explanation",
    ] {
        assert_has(&letter, part);
    }
    assert!(!letter.contains("hunter2"));
    for count in 2..=11 {
        alice
            .post_form(&form, &[("question", &count.to_string()), ("report", "")])
            .await
            .expect(if count > 10 { 429 } else { 303 });
    }
}
