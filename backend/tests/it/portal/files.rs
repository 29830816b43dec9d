//! The file pages, over a real sshd with real separate users.

use std::fs;

use hpc_portal_sandbox::{Cluster, Release, has_separate_users};
use reqwest::Method;
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS, send},
    portal::{Portal, castor, castor_over_ssh},
};

const SCRATCH: &str = "/scratch/castor/alice";

fn query(path: &str) -> String {
    serde_urlencoded::to_string([("path", path)]).unwrap()
}

/// `call` is empty, `/content` or `/text`.
pub(super) fn api(call: &str, path: &str) -> String {
    format!("/api/v1/systems/castor/files{call}?{}", query(path))
}

pub(super) fn page(name: &str, path: &str) -> String {
    format!("/files{name}?{}", query(path))
}

async fn start(name: &str) -> (Cluster, Portal, Caller) {
    let cluster = cluster::own(name, Release::V24_11, 2, &[]);
    let portal = Portal::start(&castor_over_ssh(&cluster)).await;
    let alice = portal.api("alice").await;
    (cluster, portal, alice)
}

#[tokio::test]
async fn a_refused_delete_removes_nothing() {
    let (cluster, portal, alice) = start("refused-delete").await;
    let browser = portal.sign_in("alice").await;
    cluster.sh("bob", "echo bob >/project/biology/results");
    // The kernel then lets her do it, so only the portal's guard stands in the way.
    cluster.sh("root", "chmod 777 /project");
    cluster.sh("alice", "ln -s /project projects");
    let whole = |path: &str| api("", path) + "&recursive=true";

    for daemon in ["mariadbd", "slurmdbd", "slurmrestd"] {
        cluster.stop_daemon(daemon).unwrap();
        for path in ["/project/biology", "/project/biology/", "projects/biology"] {
            let moved = alice.patch_json(&api("", path), &json!({ "path": "/project/mine" })).await;
            let renamed = browser.post_form(&page("/rename", path), &[("name", "mine")]).await;
            let by_form = browser.post_form(&page("/delete", path), &[]).await;

            for answer in [alice.delete(&whole(path)).await, by_form, moved, renamed] {
                answer.expect(403).has("The centre provides");
            }
        }
    }
    assert_eq!(cluster.sh("bob", "cat /project/biology/results"), "bob");

    cluster.sh("alice", "cd /project/biology; mkdir -p run/z/locked; touch run/a run/z/b run/z/locked/kept; chmod 555 run/z/locked");
    let listed = || cluster.sh("alice", "find /project/biology/run | wc -l");
    if has_separate_users() {
        alice
            .delete(&whole("/project/biology/run"))
            .await
            .refused(403, "file_denied")
            .has("locked/kept, so nothing was deleted");
        assert_eq!(listed(), "6");

        cluster.sh("root", "cd /project/biology/run/z/locked; chown bob . kept; chmod 1777 .; touch own; chown alice own");
        alice
            .delete(&whole("/project/biology/run"))
            .await
            .refused(403, "file_denied")
            .has("locked/kept");
        assert_eq!(listed(), "7");

        // The first may be listed but not entered, and then seems to be empty.
        for mode in ["00744", "00700", "00755"] {
            cluster.sh("root", &format!("chmod {mode} /project/biology/run/z/locked"));
            let refused = alice.delete(&whole("/project/biology/run")).await;
            refused.refused(403, "file_denied").has("so nothing was deleted");
            assert_eq!(cluster.sh("root", "find /project/biology/run | wc -l"), "7");
        }
    }
    cluster.sh("root", "chmod -t,a+rwx /project/biology/run/z/locked");
    alice.delete(&whole("/project/biology/run")).await.expect(204);
}

#[tokio::test]
async fn files_of_any_name_can_be_read_changed_and_deleted() {
    let (cluster, portal, alice) = start("files").await;
    let browser = portal.sign_in("alice").await;
    cluster.sh("alice", r#"mkdir odd; cd odd; for name in 'a b' $'"q\'' $'two\nlines' $'caf\xe9' '<img src=x>' '%41+&'; do printf %s "$name" > "$name"; done"#);
    let listing = alice.get(&api("", "odd")).await.json();
    let names: Vec<&str> = listing["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["\"q'", "%41+&", "<img src=x>", "a b", "caf\\xE9", "two\\nlines"]);
    browser.get(&page("", "odd")).await.has("caf\\xE9").lacks("<img src=x>");
    for (index, entry) in listing["items"].as_array().unwrap().iter().enumerate() {
        let path = entry["path"].as_str().unwrap();
        assert_eq!(
            alice.get(&api("/content", path)).await.expect(200).header("content-length"),
            entry["size"].to_string()
        );
        let field = browser
            .get(&page("", path))
            .await
            .expect(200)
            .lacks("<img src=x>")
            .between("id=\"other-name\"", "required")
            .to_owned();
        assert!(!field.contains('\n'));
        browser
            .post_form(&page("/rename", path), &[("name", &index.to_string())])
            .await
            .expect(303);
    }
    assert_eq!(cluster.sh("alice", "echo odd/*"), "odd/0 odd/1 odd/2 odd/3 odd/4 odd/5");
    alice.patch_json(&api("", "odd/0"), &json!({ "path": "odd/1" })).await.refused(409, "conflict");
    browser.post_form(&page("/rename", "odd/0"), &[("name", "../x")]).await.expect(422);

    browser
        .upload(&page("/upload", SCRATCH), &[], "it%22s.html", "<script>1</script>")
        .await
        .expect(303);
    browser.upload(&page("/upload", SCRATCH), &[], "it%22s.html", "other").await.expect(409);
    let sent =
        browser.get(&api("/content", &format!("{SCRATCH}/it\"s.html"))).await.has("<script>");
    assert_eq!(
        (sent.header("content-type"), sent.header("content-disposition")),
        ("application/octet-stream", "attachment; filename*=UTF-8''it%22s.html")
    );
    alice.put_text(&api("/content", "a.svg"), "<svg onload='1'/>").await.expect(204);
    assert!(
        alice
            .get(&api("/content", "a.svg"))
            .await
            .header("content-security-policy")
            .starts_with("sandbox;")
    );

    let large: String = (0..400_000).map(|it| format!("{it}\n")).collect();
    alice.put_text(&api("/content", "large"), &large).await.expect(204);
    assert_eq!(
        cluster.sh("alice", "seq 0 399999 | sha256sum"),
        cluster.sh("alice", "sha256sum < large")
    );
    assert!(alice.get(&api("/content", "large")).await.text == large);
    let part = async |range: &str, version: &str| {
        send(
            alice
                .request(Method::GET, &api("/content", "large"))
                .header("range", range)
                .header("if-range", version),
        )
        .await
    };
    let version = part("bytes=0-1", "\"old\"").await.expect(200).header("etag").to_owned();
    assert!(
        part("bytes=100000-1299999", &version).await.expect(206).text == large[100_000..1_300_000]
    );
    part("bytes=9999999-", &version).await.refused(416, "bad_range");

    cluster.sh("alice", &format!("ln -s {SCRATCH} odd/link; mkfifo pipe"));
    alice.get(&api("/content", "pipe")).await.expect(404);
    alice.get(&api("", "odd/link")).await.has("s.html");
    alice.post_text(&api("", "odd/inner"), "").await.expect(204);
    alice.delete(&api("", "odd")).await.expect(409);
    alice.delete(&api("", "")).await.expect(403);
    cluster.sh("alice", "ln -s /scratch/castor odd/up");
    for provided in [SCRATCH, "/scratch/castor", "/project/hp2c", "odd/up/alice"] {
        let whole = format!("{}&recursive=true", api("", provided));
        alice.delete(&whole).await.refused(403, "file_denied").has("The centre provides");
        let elsewhere = json!({ "path": "moved" });
        alice.patch_json(&api("", provided), &elsewhere).await.has("The centre provides");
    }
    alice.delete(&api("", "odd/up")).await.expect(204);
    browser.get(&page("", SCRATCH)).await.lacks("Rename it");
    browser.get(&page("/delete", "odd")).await.has("holds 8 items");
    browser.post_form(&page("/delete", "odd"), &[]).await.expect(303);
    assert_eq!(
        cluster.sh("alice", &format!("ls -A . {SCRATCH} | tr '\\n' ' '")),
        ".: a.svg large pipe  /scratch/castor/alice: it\"s.html"
    );

    let many = format!("{SCRATCH}/many");
    cluster.sh("alice", &format!("mkdir {many}; cd {many}; seq -w 0 99999 | xargs touch"));
    let last = alice.get(&format!("{}&page=1000", api("", &many))).await.json();
    assert_eq!(
        (&last["total"], &last["items"][99]["name"], &last["is_partial"]),
        (&json!(100_000), &json!("99999"), &json!(false))
    );
    browser.get(&page("", &many)).await.has("Page 1 of 1000");
    browser.get(&page("/delete", &many)).await.expect(422).has("more than 10,000");

    // With its folder, that is more than a purge scan reads.
    let scan = alice.get("/api/v1/storage/purge?rescan=true").await.json();
    assert_has(&scan["items"][0]["gap"].to_string(), "The scan stopped after 100,00");
    browser.get("/storage/purge").await.has("More files may be at risk.");
    cluster.sh("alice", &format!("rm -r {many}"));
}

#[tokio::test]
async fn an_edit_never_overwrites_a_newer_version_and_keeps_the_mode_and_line_ends() {
    let (cluster, portal, _) = start("editing-files").await;
    let alice = portal.sign_in("alice").await;
    cluster.sh("alice", r"printf 'one\n' > job.sh; chmod 750 job.sh; ln -s job.sh link; printf 'a\r\n' > dos; printf 'caf\xe9' > latin; echo > locked; chmod 444 locked");
    let (edit, opened) =
        (page("/edit", "link"), alice.get(&page("/edit", "link")).await.field("version"));
    cluster.sh("alice", r"touch -r job.sh then; printf 'two\n' > job.sh; touch -r then job.sh");
    let refused = alice
        .post_form(&edit, &[("text", "mine\r\n"), ("version", &opened)])
        .await
        .expect(409)
        .has("mine")
        .has("two");
    assert_eq!(cluster.sh("alice", "cat job.sh"), "two");
    alice
        .post_form(&edit, &[("text", "mine\r\n"), ("version", &refused.field("version"))])
        .await
        .expect(303);
    assert_eq!(cluster.sh("alice", "stat -c '%a %s' job.sh; readlink link"), "750 5\njob.sh");
    let version = alice.get(&page("/edit", "dos")).await.field("version");
    alice
        .post_form(&page("/edit", "dos"), &[("text", "a\r\nb\r\n"), ("version", &version)])
        .await
        .expect(303);
    assert_eq!(cluster.sh("alice", "wc -c < dos"), "6");
    alice.get(&page("/edit", "latin")).await.expect(422);
    alice.post_form(&page("/edit", "new.sh"), &[("text", "x"), ("version", "")]).await.expect(303);
    alice.post_form(&page("/edit", "new.sh"), &[("text", "y"), ("version", "")]).await.expect(409);
    if has_separate_users() {
        alice.upload(&page("/upload", ""), &[("replace", "on")], "locked", "x").await.expect(403);
    }
    send(portal.visitor().request(Method::POST, &edit).form(&[("text", "precious")]))
        .await
        .has("precious");
}

#[tokio::test]
async fn a_broken_upload_or_a_full_disk_leaves_the_old_file_whole() {
    let cluster = cluster::own("full-disk", Release::V24_11, 2, &[]);
    // The kernel refuses to let a file grow past 256 KiB.
    let limited =
        "\"bash\", \"-c\", \"trap '' XFSZ; ulimit -f 256; exec /usr/lib/openssh/sftp-server\"";
    let settings = castor(&cluster, &cluster.slurmrestd_url())
        .replace("\"/usr/lib/openssh/sftp-server\"", limited);
    let portal = Portal::start(&format!("limits.upload_bytes = 1048576\n{settings}")).await;
    let alice = portal.api("alice").await;
    let target = format!("{}&replace=true", api("/content", "data"));
    alice.put_text(&target, "old").await.expect(204);
    let only_the_old = async || {
        eventually("the partial file to go", async || {
            Some(()).filter(|()| cluster.sh("alice", "ls -A; cat data") == "data\nold")
        })
        .await
    };

    for mode in ["660", "644"] {
        cluster.sh("alice", &format!("chmod {mode} data"));
        alice
            .put_text(&target, &"x".repeat(300 << 10))
            .await
            .refused(507, "no_room")
            .has("may be full");
        only_the_old().await;
    }
    let mut stream = TcpStream::connect(portal.url.trim_start_matches("http://")).await.unwrap();
    let start = format!(
        "PUT {target} HTTP/1.1\r\nHost: x\r\nAuthorization: {}\r\nContent-Length: 9000\r\n\r\nhalf",
        alice.credential()
    );
    stream.write_all(start.as_bytes()).await.unwrap();
    eventually("the partial file", async || {
        cluster.sh("alice", "ls -A").contains("upload").then_some(())
    })
    .await;
    drop(stream);
    only_the_old().await;

    let small = Portal::start(&format!("limits.upload_bytes = 10\n{settings}")).await;
    small
        .api("alice")
        .await
        .put_text(&target, "eleven bytes")
        .await
        .refused(413, "too_large")
        .has("10 B");
    only_the_old().await;
    for (mode, read) in [("read_only", 200), ("off", 403)] {
        let portal = Portal::start(&format!("{settings}files = '{mode}'\n")).await;
        let alice = portal.api("alice").await;
        alice.get(&api("/content", "data")).await.expect(read);
        let keep = json!({ "paths": [format!("{SCRATCH}/a")], "destination": "/project/hp2c" });
        for answer in [
            alice.put_text(&target, "new").await,
            alice.put_json(&api("/text", "other"), &json!({ "text": "" })).await,
            alice.patch_json(&api("", "data"), &json!({ "path": "x" })).await,
            alice.post_text(&api("", "folder"), "").await,
            alice.delete(&api("", "data")).await,
            alice.post_json("/api/v1/systems/castor/storage/keep", &keep).await,
        ] {
            answer.expect(403);
        }
    }
    only_the_old().await;
}

#[tokio::test]
async fn bob_cannot_reach_a_private_file_of_alices() {
    if !has_separate_users() {
        return eprintln!("skipped: separate users need root");
    }
    let (cluster, portal, alice) = start("private-files").await;
    let bob = portal.api("bob").await;
    let secret = format!("{SCRATCH}/secret");
    cluster.sh(
        "alice",
        &format!(
            "chmod 755 {SCRATCH}; echo hush > {secret}; chmod 600 {secret}; echo hush > secret"
        ),
    );
    cluster.sh(
        "bob",
        &format!("ln -s {secret} link; ln -s /home/alice folder; ln -s /etc/passwd outside"),
    );
    alice.get(&api("/content", &secret)).await.has("hush");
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
        for url in [api("/content", path), api("/text", path), page("", path)] {
            let caller = if url.starts_with("/api") { &bob } else { &portal.sign_in("bob").await };
            caller.get(&url).await.expect(403).lacks("hush");
        }
        bob.put_text(&format!("{}&replace=true", api("/content", path)), "mine").await.expect(403);
    }
    bob.delete(&api("", &secret)).await.expect(403);
    bob.patch_json(&api("", &secret), &json!({ "path": "/scratch/castor/bob/taken" }))
        .await
        .expect(403);
    let job = cluster.sbatch("bob", &format!("--output={secret} --wrap=true"));
    cluster.wait_for_state(&job, "FAILED").await;
    bob.get(&format!("{JOBS}/{job}/output")).await.expect(403).lacks("hush");
    bob.get(&format!("{JOBS}/{job}/help")).await.expect(200).lacks("hush");
    assert_eq!(cluster.sh("alice", &format!("cat {secret}")), "hush");

    let log = fs::read_to_string(cluster.state_dir().join("var/log/sshd.log")).unwrap();
    assert_has(&log, "ID hpc-portal for bob");
    assert!(
        log.matches("Accepted publickey for bob").count() < 12,
        "connections are pooled:\n{log}"
    );
}

#[tokio::test]
async fn the_certificate_allows_only_sftp_for_a_minute_and_another_host_key_is_refused() {
    if !has_separate_users() {
        return eprintln!("skipped: sshd needs root");
    }
    let cluster = cluster::own("certificates", Release::V24_11, 2, &[]);
    let settings = castor_over_ssh(&cluster);
    // An ssh in front of the real one keeps what it was given, and tries a command with it.
    let mut portal = Portal::new(&settings).await;
    let bin = portal.path("bin");
    let seen = portal.path("seen");
    let spy = format!(
        "#!/bin/bash\n{{ ssh-keygen -Lf key-cert.pub; /usr/bin/ssh \"${{@:1:$#-4}}\" 127.0.0.1 'echo RAN$((1+1))'; }} </dev/null >{seen:?} 2>&1\nexec /usr/bin/ssh \"$@\"\n"
    );
    fs::create_dir(&bin).unwrap();
    fs::write(bin.join("ssh"), spy).unwrap();
    fs::set_permissions(bin.join("ssh"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    portal.restart().await;
    portal.api("alice").await.get(&api("", "")).await.expect(200);
    let seen = fs::read_to_string(seen).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(
        &seen,
        "Principals: alice Critical Options: force-command internal-sftp Extensions: (none)",
    );
    assert_has(&seen, "This service allows sftp connections only");
    let [from, to] = ["from ", " to "].map(|mark| {
        seen.split_once(mark).unwrap().1[..19].parse::<jiff::civil::DateTime>().unwrap()
    });
    assert_eq!(to.duration_since(from).as_secs(), 120);

    let [host, other] =
        ["host", "ca"].map(|name| cluster.sh("root", &format!("cat /etc/ssh/{name}.pub")));
    let portal = Portal::start(&settings.replace(&host, &other)).await;
    portal.api("alice").await.get(&api("", "")).await.refused(503, "files_unavailable");
}

#[tokio::test]
async fn a_file_that_hangs_times_out_and_stalls_nothing_else() {
    let (cluster, portal, alice) = start("hung-files").await;
    // While a write lease is held, the kernel blocks every other open of the file.
    let hold = "import fcntl, signal, time\nsignal.signal(signal.SIGIO, lambda *_: open('blocked', 'w'))\nf = open('hung', 'w')\nfcntl.fcntl(f, 1024, fcntl.F_WRLCK)\nopen('held', 'w')\nwhile True: time.sleep(1)";
    cluster.sh("alice", &format!("echo fine > other; cat > hold.py <<'END'\n{hold}\nEND"));
    cluster.sbatch("alice", "--wrap='python3 hold.py'");
    let appears = async |name: &str| {
        eventually(name, async || cluster.home_on_host("alice").join(name).exists().then_some(()))
            .await
    };
    appears("held").await;
    let hung = tokio::spawn({
        let alice = alice.clone();
        async move { alice.get(&api("/content", "hung")).await }
    });
    appears("blocked").await;
    alice.get(&api("/content", "other")).await.expect(200).has("fine");
    portal.sign_in("alice").await.get("/storage").await.expect(200);
    hung.await.unwrap().refused(503, "files_unavailable");
    alice.get(&api("", "")).await.has("hold.py");
}

/// Pitfalls 16 and 17.
#[tokio::test]
async fn odd_user_names_are_kept_exactly_and_two_domains_are_two_people() {
    if !has_separate_users() {
        return eprintln!("skipped: separate users need root");
    }
    let cluster = cluster::own("odd-names", Release::V24_11, 2, &[]);
    // The last is also alice's uid, with a zero in front.
    let users = ["a.b@ad.example", "alice@a.example", "alice@b.example", "03423453", "061001"];
    for (user, uid) in users.iter().zip(63000..) {
        let home = format!("/home/{user}");
        cluster.sh("root", &format!("echo '{user}:x:{uid}:{uid}::{home}:/bin/bash' >> /etc/passwd; mkdir -m 700 {home}; chown +{uid} {home}"));
    }
    let portal =
        Portal::start(&format!("{}allow_numeric_users = true\n", castor_over_ssh(&cluster))).await;
    let feed =
        portal.visitor().with_token(&portal.run(&["feed-token", "storage", "castor"]).unwrap());
    for (user, uid) in users.iter().zip(63000..) {
        let caller = portal.api(user).await;
        let quota = format!(
            "Disk quotas for usr {user}\nFilesystem kbytes quota limit\n/home 1 0 0 - {uid} 0 0 -"
        );
        feed.post_text("/api/v1/systems/castor/storage/quotas", &quota).await.expect(200);
        caller.put_text(&api("/content", "mine"), user).await.expect(204);
        assert_eq!(cluster.sh("root", &format!("stat -c %u /home/{user}/mine")), uid.to_string());
        let storage = caller.get("/api/v1/storage").await.json();
        assert_eq!(storage["tiers"][0]["paths"], json!([format!("/scratch/castor/{user}")]));
        assert_eq!(
            (
                storage["quotas"].as_array().unwrap().len(),
                &storage["quotas"][0]["quota"]["files"]["used"]
            ),
            (1, &json!(uid))
        );
        caller.get("/api/v1/systems/castor/access").await.has(&format!("User {user}\\n"));
    }
    portal
        .api(users[1])
        .await
        .get(&api("/content", "/home/alice@b.example/mine"))
        .await
        .expect(403);
}
