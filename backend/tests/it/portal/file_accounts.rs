//! As whom the file pages act: real separate users, and the certificates that sshd takes.

use std::{fs, os::unix::fs::PermissionsExt};

use hpc_portal_sandbox::{Release, has_separate_users};
use jiff::civil::DateTime;
use serde_json::json;

use super::files::{SCRATCH, api_url, page_url, start};
use crate::support::{
    assert_has,
    cluster::{self, Commands},
    http::JOBS,
    portal::{Portal, castor_over_ssh},
};

#[tokio::test]
#[ignore = "needs root"]
async fn bob_cannot_reach_a_private_file_of_alices() {
    assert!(has_separate_users(), "this test needs root");
    let (cluster, portal, alice) = start("private-files").await;
    let bob = portal.api("bob").await;

    let secret = format!("{SCRATCH}/secret");
    let hide = format!(
        "chmod 755 {SCRATCH}; echo hush > {secret}; chmod 600 {secret}; echo hush > secret"
    );
    cluster.sh("alice", &hide);
    let link = format!("ln -s {secret} link; ln -s /home/alice folder; ln -s /etc/passwd outside");
    cluster.sh("bob", &link);
    alice.get(&api_url("/content", &secret)).await.has("hush");

    for path in [
        &secret,
        "/scratch/castor/bob/../alice/secret",
        "../alice/secret",
        "link",
        "folder/secret",
        "outside",
        "/etc/passwd",
        "/scratchy",
    ] {
        for url in [api_url("/content", path), api_url("/text", path)] {
            bob.get(&url).await.expect(403).lacks("hush");
        }
        let browser = portal.sign_in("bob").await;
        browser.get(&page_url("", path)).await.expect(403).lacks("hush");

        let replace = format!("{}&replace=true", api_url("/content", path));
        bob.put_text(&replace, "mine").await.expect(403);
    }

    bob.delete(&api_url("", &secret)).await.expect(403);
    let elsewhere = json!({ "path": "/scratch/castor/bob/taken" });
    bob.patch_json(&api_url("", &secret), &elsewhere).await.expect(403);

    let job = cluster.sbatch("bob", &format!("--output={secret} --wrap=true"));
    cluster.wait_for_state(&job, "FAILED").await;
    bob.get(&format!("{JOBS}/{job}/output")).await.expect(403).lacks("hush");
    bob.get(&format!("{JOBS}/{job}/help")).await.expect(200).lacks("hush");
    assert_eq!(cluster.sh("alice", &format!("cat {secret}")), "hush");

    let log = fs::read_to_string(cluster.state_dir().join("var/log/sshd.log")).unwrap();
    assert_has(&log, "ID hpc-portal for bob");
    let connections = log.matches("Accepted publickey for bob").count();
    assert!(connections < 12, "connections are pooled:\n{log}");
}

#[tokio::test]
#[ignore = "needs root"]
async fn the_certificate_allows_only_sftp_for_a_minute_and_another_host_key_is_refused() {
    assert!(has_separate_users(), "this test needs root");
    let cluster = cluster::own("certificates", Release::V24_11, 2, &[]);
    let settings = castor_over_ssh(&cluster);
    let mut portal = Portal::new(&settings).await;

    // An ssh in front of the real one keeps what it was given, and tries a command with it.
    let bin = portal.path("bin");
    let seen = portal.path("seen");
    let spy = format!(
        "#!/bin/bash\n{{ ssh-keygen -Lf key-cert.pub; /usr/bin/ssh \"${{@:1:$#-4}}\" 127.0.0.1 'echo RAN$((1+1))'; }} </dev/null >{seen:?} 2>&1\nexec /usr/bin/ssh \"$@\"\n"
    );
    fs::create_dir(&bin).unwrap();
    fs::write(bin.join("ssh"), spy).unwrap();
    fs::set_permissions(bin.join("ssh"), fs::Permissions::from_mode(0o755)).unwrap();

    portal.restart().await;
    portal.api("alice").await.get(&api_url("", "")).await.expect(200);

    let seen = fs::read_to_string(seen).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(
        &seen,
        "Principals: alice Critical Options: force-command internal-sftp Extensions: (none)",
    );
    assert_has(&seen, "This service allows sftp connections only");

    let time_after = |word: &str| {
        let (_, rest) = seen.split_once(word).unwrap();
        rest[..19].parse::<DateTime>().unwrap()
    };
    assert_eq!(time_after(" to ").duration_since(time_after("from ")).as_secs(), 120);

    let public_key = |name: &str| cluster.sh("root", &format!("cat /etc/ssh/{name}.pub"));
    let wrong_host_key = settings.replace(&public_key("host"), &public_key("ca"));
    let portal = Portal::start(&wrong_host_key).await;
    portal.api("alice").await.get(&api_url("", "")).await.refused(503, "files_unavailable");
}

/// Dots, `@` and leading zeros have broken other portals, and so has one name in two domains.
#[tokio::test]
#[ignore = "needs root"]
async fn odd_user_names_are_kept_exactly_and_two_domains_are_two_people() {
    assert!(has_separate_users(), "this test needs root");
    let cluster = cluster::own("odd-names", Release::V24_11, 2, &[]);

    // The last is also alice's uid, with a zero in front.
    let users = ["a.b@ad.example", "alice@a.example", "alice@b.example", "03423453", "061001"];
    for (user, uid) in users.iter().zip(63000..) {
        let home = format!("/home/{user}");
        let add_user = format!(
            "echo '{user}:x:{uid}:{uid}::{home}:/bin/bash' >> /etc/passwd; \
             mkdir -m 700 {home}; chown +{uid} {home}"
        );
        cluster.sh("root", &add_user);
    }

    let settings = format!("{}allow_numeric_users = true\n", castor_over_ssh(&cluster));
    let portal = Portal::start(&settings).await;
    let feed_token = portal.run(&["feed-token", "storage", "castor"]).unwrap();
    let feed = portal.visitor().with_token(&feed_token);

    for (user, uid) in users.iter().zip(63000..) {
        let caller = portal.api(user).await;
        let quota = format!(
            "Disk quotas for usr {user}\nFilesystem kbytes quota limit\n/home 1 0 0 - {uid} 0 0 -"
        );
        feed.post_text("/api/v1/systems/castor/storage/quotas", &quota).await.expect(200);

        caller.put_text(&api_url("/content", "mine"), user).await.expect(204);
        assert_eq!(cluster.sh("root", &format!("stat -c %u /home/{user}/mine")), uid.to_string());

        let storage = caller.get("/api/v1/storage").await.json();
        assert_eq!(storage["tiers"][0]["paths"], json!([format!("/scratch/castor/{user}")]));
        assert_eq!(storage["quotas"].as_array().unwrap().len(), 1);
        assert_eq!(storage["quotas"][0]["quota"]["files"]["used"], uid);

        caller.get("/api/v1/systems/castor/access").await.has(&format!("User {user}\\n"));
    }

    let namesake = portal.api(users[1]).await;
    namesake.get(&api_url("/content", "/home/alice@b.example/mine")).await.expect(403);
}
