//! The file pages, over a real sshd with real separate users.

use hpc_portal_sandbox::{Cluster, Release, has_separate_users};
use reqwest::Method;
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, send},
    portal::{Portal, castor, castor_over_ssh},
    with_more_as_root,
};

with_more_as_root!(
    a_refused_delete_removes_nothing,
    files_of_any_name_can_be_read_changed_and_deleted,
    an_edit_never_overwrites_a_newer_version_and_keeps_the_mode_and_line_ends,
    a_file_that_hangs_times_out_and_stalls_nothing_else,
);

pub(super) const SCRATCH: &str = "/scratch/castor/alice";

fn query(path: &str) -> String {
    serde_urlencoded::to_string([("path", path)]).unwrap()
}

/// The address of a call on a file in the API. `call` is empty, `/content` or `/text`.
pub(super) fn api_url(call: &str, path: &str) -> String {
    format!("/api/v1/systems/castor/files{call}?{}", query(path))
}

/// The API's address for deleting a folder with all that it holds.
pub(super) fn recursive_url(path: &str) -> String {
    format!("{}&recursive=true", api_url("", path))
}

/// The address of one of the file pages. `name` is empty for the page that shows `path`.
pub(super) fn page_url(name: &str, path: &str) -> String {
    format!("/files{name}?{}", query(path))
}

/// Starts a cluster called `name` and a portal on it, and returns them with alice's API client.
pub(super) async fn start(name: &str) -> (cluster::OwnCluster, Portal, Caller) {
    let cluster = cluster::own(name, Release::V24_11, 2, &[]);
    let portal = Portal::start(&castor_over_ssh(&cluster)).await;
    let alice = portal.api("alice").await;
    (cluster, portal, alice)
}

/// Makes `/project/biology/run`, with a folder deep inside that alice may not write to.
fn make_run_with_locked_folder(cluster: &Cluster) {
    let make = "cd /project/biology; mkdir -p run/z/locked; \
        touch run/a run/z/b run/z/locked/kept; chmod 555 run/z/locked";
    cluster.sh("alice", make);
}

async fn a_refused_delete_removes_nothing() {
    let (cluster, portal, alice) = start("refused-delete").await;
    let browser = portal.sign_in("alice").await;

    cluster.sh("bob", "echo bob >/project/biology/results");
    // The kernel then lets her do it, so only the portal's guard stands in the way.
    cluster.sh("root", "chmod 777 /project");
    cluster.sh("alice", "ln -s /project projects");

    for daemon in ["mariadbd", "slurmdbd", "slurmrestd"] {
        cluster.stop_daemon(daemon).unwrap();
        for path in ["/project/biology", "/project/biology/", "projects/biology"] {
            let elsewhere = json!({ "path": "/project/mine" });
            let moved = alice.patch_json(&api_url("", path), &elsewhere).await;
            let renamed = browser.post_form(&page_url("/rename", path), &[("name", "mine")]).await;
            let deleted_by_form = browser.post_form(&page_url("/delete", path), &[]).await;
            let deleted_by_api = alice.delete(&recursive_url(path)).await;

            for answer in [deleted_by_api, deleted_by_form, moved, renamed] {
                answer.expect(403).has("The centre provides");
            }
        }
    }
    assert_eq!(cluster.sh("bob", "cat /project/biology/results"), "bob");

    // What is inside a project's folder can still be deleted.
    make_run_with_locked_folder(&cluster);
    cluster.sh("root", "chmod -t,a+rwx /project/biology/run/z/locked");
    alice.delete(&recursive_url("/project/biology/run")).await.expect(204);
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_delete_that_the_kernel_would_stop_half_way_removes_nothing() {
    assert!(has_separate_users(), "this test needs root");
    let (cluster, _portal, alice) = start("locked-delete").await;
    make_run_with_locked_folder(&cluster);
    let delete_run = async || alice.delete(&recursive_url("/project/biology/run")).await;
    let entries_seen_by = |user: &str| cluster.sh(user, "find /project/biology/run | wc -l");

    delete_run().await.refused(403, "file_denied").has("locked/kept, so nothing was deleted");
    assert_eq!(entries_seen_by("alice"), "6");

    let make_sticky = "cd /project/biology/run/z/locked; chown bob . kept; chmod 1777 .; \
        touch own; chown alice own";
    cluster.sh("root", make_sticky);
    delete_run().await.refused(403, "file_denied").has("locked/kept");
    assert_eq!(entries_seen_by("alice"), "7");

    // With the first mode the folder may be listed but not entered, and then seems to be empty.
    for mode in ["00744", "00700", "00755"] {
        cluster.sh("root", &format!("chmod {mode} /project/biology/run/z/locked"));
        delete_run().await.refused(403, "file_denied").has("so nothing was deleted");
        assert_eq!(entries_seen_by("root"), "7");
    }

    cluster.sh("root", "chmod -t,a+rwx /project/biology/run/z/locked");
    delete_run().await.expect(204);
}

async fn files_of_any_name_can_be_read_changed_and_deleted() {
    let (cluster, portal, alice) = start("files").await;
    let browser = portal.sign_in("alice").await;

    odd_names_are_listed_read_and_renamed(&cluster, &browser, &alice).await;
    uploads_do_not_run_in_the_browser(&browser, &alice).await;
    a_large_file_is_sent_whole_or_in_parts(&cluster, &alice).await;
    a_delete_spares_link_targets_and_provided_folders(&cluster, &browser, &alice).await;
    a_huge_folder_is_paged(&cluster, &browser, &alice).await;
}

async fn odd_names_are_listed_read_and_renamed(
    cluster: &Cluster,
    browser: &Caller,
    alice: &Caller,
) {
    cluster.sh("alice", r#"mkdir odd; cd odd; for name in 'a b' $'"q\'' $'two\nlines' $'caf\xe9' '<img src=x>' '%41+&'; do printf %s "$name" > "$name"; done"#);

    let listing = alice.get(&api_url("", "odd")).await.json();
    let entries = listing["items"].as_array().unwrap();
    let names: Vec<&str> = entries.iter().map(|entry| entry["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["\"q'", "%41+&", "<img src=x>", "a b", "caf\\xE9", "two\\nlines"]);
    browser.get(&page_url("", "odd")).await.has("caf\\xE9").lacks("<img src=x>");

    for (index, entry) in entries.iter().enumerate() {
        let path = entry["path"].as_str().unwrap();
        let content = alice.get(&api_url("/content", path)).await.expect(200);
        assert_eq!(content.header("content-length"), entry["size"].to_string());

        let page = browser.get(&page_url("", path)).await.expect(200).lacks("<img src=x>");
        let name_field = page.between("id=\"other-name\"", "required");
        assert!(!name_field.contains('\n'));

        let new_name = index.to_string();
        browser.post_form(&page_url("/rename", path), &[("name", &new_name)]).await.expect(303);
    }
    assert_eq!(cluster.sh("alice", "echo odd/*"), "odd/0 odd/1 odd/2 odd/3 odd/4 odd/5");

    let taken = json!({ "path": "odd/1" });
    alice.patch_json(&api_url("", "odd/0"), &taken).await.refused(409, "conflict");
    browser.post_form(&page_url("/rename", "odd/0"), &[("name", "../x")]).await.expect(422);
}

async fn uploads_do_not_run_in_the_browser(browser: &Caller, alice: &Caller) {
    let upload = page_url("/upload", SCRATCH);
    browser.upload(&upload, &[], "it%22s.html", "<script>1</script>").await.expect(303);
    browser.upload(&upload, &[], "it%22s.html", "other").await.expect(409);

    let html = api_url("/content", &format!("{SCRATCH}/it\"s.html"));
    let download = browser.get(&html).await.has("<script>");
    assert_eq!(download.header("content-type"), "application/octet-stream");
    assert_eq!(download.header("content-disposition"), "attachment; filename*=UTF-8''it%22s.html");

    let svg = api_url("/content", "a.svg");
    alice.put_text(&svg, "<svg onload='1'/>").await.expect(204);
    assert!(alice.get(&svg).await.header("content-security-policy").starts_with("sandbox;"));
}

async fn a_large_file_is_sent_whole_or_in_parts(cluster: &Cluster, alice: &Caller) {
    let url = api_url("/content", "large");
    let text: String = (0..400_000).map(|number| format!("{number}\n")).collect();

    alice.put_text(&url, &text).await.expect(204);
    assert_eq!(
        cluster.sh("alice", "seq 0 399999 | sha256sum"),
        cluster.sh("alice", "sha256sum < large")
    );
    assert!(alice.get(&url).await.text == text);

    let get_range = async |range: &str, version: &str| {
        let request = alice.request(Method::GET, &url);
        send(request.header("range", range).header("if-range", version)).await
    };
    let whole = get_range("bytes=0-1", "\"old\"").await.expect(200);
    let version = whole.header("etag");

    let part = get_range("bytes=100000-1299999", version).await.expect(206);
    assert!(part.text == text[100_000..1_300_000]);
    get_range("bytes=9999999-", version).await.refused(416, "bad_range");
}

async fn a_delete_spares_link_targets_and_provided_folders(
    cluster: &Cluster,
    browser: &Caller,
    alice: &Caller,
) {
    cluster.sh("alice", &format!("ln -s {SCRATCH} odd/link; mkfifo pipe"));
    alice.get(&api_url("/content", "pipe")).await.expect(404);
    alice.get(&api_url("", "odd/link")).await.has("s.html");

    alice.post_text(&api_url("", "odd/inner"), "").await.expect(204);
    alice.delete(&api_url("", "odd")).await.expect(409);
    alice.delete(&api_url("", "")).await.expect(403);

    cluster.sh("alice", "ln -s /scratch/castor odd/up");
    for provided in [SCRATCH, "/scratch/castor", "/project/hp2c", "odd/up/alice"] {
        let deleted = alice.delete(&recursive_url(provided)).await;
        deleted.refused(403, "file_denied").has("The centre provides");

        let elsewhere = json!({ "path": "moved" });
        alice.patch_json(&api_url("", provided), &elsewhere).await.has("The centre provides");
    }
    alice.delete(&api_url("", "odd/up")).await.expect(204);
    browser.get(&page_url("", SCRATCH)).await.lacks("Rename it");

    browser.get(&page_url("/delete", "odd")).await.has("holds 8 items");
    browser.post_form(&page_url("/delete", "odd"), &[]).await.expect(303);
    assert_eq!(
        cluster.sh("alice", &format!("ls -A . {SCRATCH} | tr '\\n' ' '")),
        ".: a.svg large pipe  /scratch/castor/alice: it\"s.html"
    );
}

async fn a_huge_folder_is_paged(cluster: &Cluster, browser: &Caller, alice: &Caller) {
    let many = format!("{SCRATCH}/many");
    cluster.sh("alice", &format!("mkdir {many}; cd {many}; seq -w 0 99999 | xargs touch"));

    let last_page = alice.get(&format!("{}&page=1000", api_url("", &many))).await.json();
    assert_eq!(last_page["total"], 100_000);
    assert_eq!(last_page["items"][99]["name"], "99999");
    assert_eq!(last_page["is_partial"], false);

    browser.get(&page_url("", &many)).await.has("Page 1 of 1000");

    browser.get(&page_url("/delete", &many)).await.expect(422).has("more than 10,000");

    // With its folder, that is more than a purge scan reads.
    let scan = alice.get("/api/v1/storage/purge?rescan=true").await.json();
    assert_has(&scan["items"][0]["gap"].to_string(), "The scan stopped after 100,00");
    browser.get("/storage/purge").await.has("More files may be at risk.");

    cluster.sh("alice", &format!("rm -r {many}"));
}

async fn an_edit_never_overwrites_a_newer_version_and_keeps_the_mode_and_line_ends() {
    let (cluster, portal, _) = start("editing-files").await;
    let alice = portal.sign_in("alice").await;
    let make_files = [
        r"printf 'one\n' > job.sh; chmod 750 job.sh; ln -s job.sh link",
        r"printf 'a\r\n' > dos",
        r"printf 'caf\xe9' > latin",
    ];
    cluster.sh("alice", &make_files.join("; "));
    let save = async |path: &str, text: &str, version: &str| {
        alice.post_form(&page_url("/edit", path), &[("text", text), ("version", version)]).await
    };

    let opened = alice.get(&page_url("/edit", "link")).await.field("version");
    cluster.sh("alice", r"touch -r job.sh then; printf 'two\n' > job.sh; touch -r then job.sh");
    let refused = save("link", "mine\r\n", &opened).await.expect(409).has("mine").has("two");
    assert_eq!(cluster.sh("alice", "cat job.sh"), "two");

    save("link", "mine\r\n", &refused.field("version")).await.expect(303);
    assert_eq!(cluster.sh("alice", "stat -c '%a %s' job.sh; readlink link"), "750 5\njob.sh");

    let version = alice.get(&page_url("/edit", "dos")).await.field("version");
    save("dos", "a\r\nb\r\n", &version).await.expect(303);
    assert_eq!(cluster.sh("alice", "wc -c < dos"), "6");

    alice.get(&page_url("/edit", "latin")).await.expect(422);

    save("new.sh", "x", "").await.expect(303);
    save("new.sh", "y", "").await.expect(409);

    let signed_out = portal.visitor().request(Method::POST, &page_url("/edit", "link"));
    send(signed_out.form(&[("text", "precious")])).await.has("precious");
}

#[tokio::test]
#[ignore = "needs root"]
async fn an_upload_does_not_replace_a_read_only_file() {
    assert!(has_separate_users(), "this test needs root");
    let (cluster, portal, _) = start("read-only-file").await;
    let alice = portal.sign_in("alice").await;
    cluster.sh("alice", "echo > locked; chmod 444 locked");

    alice.upload(&page_url("/upload", ""), &[("replace", "on")], "locked", "x").await.expect(403);
}

/// Waits until alice's home holds nothing but `data`, with its old text.
async fn wait_for_only_the_old_file(cluster: &Cluster) {
    eventually("the partial file to go", async || {
        (cluster.sh("alice", "ls -A; cat data") == "data\nold").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_broken_upload_or_a_full_disk_leaves_the_old_file_whole() {
    let cluster = cluster::own("full-disk", Release::V24_11, 2, &[]);
    // The kernel refuses to let a file grow past 256 KiB.
    let limited_server =
        "\"bash\", \"-c\", \"trap '' XFSZ; ulimit -f 256; exec /usr/lib/openssh/sftp-server\"";
    let settings = castor(&cluster, &cluster.slurmrestd_url())
        .replace("\"/usr/lib/openssh/sftp-server\"", limited_server);

    let portal = Portal::start(&format!("limits.upload_bytes = 1048576\n{settings}")).await;
    let alice = portal.api("alice").await;

    let target = format!("{}&replace=true", api_url("/content", "data"));
    alice.put_text(&target, "old").await.expect(204);

    for mode in ["660", "644"] {
        cluster.sh("alice", &format!("chmod {mode} data"));
        let too_large = alice.put_text(&target, &"x".repeat(300 << 10)).await;
        too_large.refused(507, "no_room").has("may be full");
        wait_for_only_the_old_file(&cluster).await;
    }

    let mut stream = TcpStream::connect(portal.url.trim_start_matches("http://")).await.unwrap();
    let half_a_request = format!(
        "PUT {target} HTTP/1.1\r\nHost: x\r\nAuthorization: {}\r\nContent-Length: 9000\r\n\r\nhalf",
        alice.credential()
    );
    stream.write_all(half_a_request.as_bytes()).await.unwrap();
    eventually("the partial file", async || {
        cluster.sh("alice", "ls -A").contains("upload").then_some(())
    })
    .await;
    drop(stream);
    wait_for_only_the_old_file(&cluster).await;

    let small_portal = Portal::start(&format!("limits.upload_bytes = 10\n{settings}")).await;
    let over_limit = small_portal.api("alice").await.put_text(&target, "eleven bytes").await;
    over_limit.refused(413, "too_large").has("10 B");
    wait_for_only_the_old_file(&cluster).await;

    for (mode, read_status) in [("read_only", 200), ("off", 403)] {
        let portal = Portal::start(&format!("{settings}files = '{mode}'\n")).await;
        let alice = portal.api("alice").await;
        alice.get(&api_url("/content", "data")).await.expect(read_status);
        every_write_is_refused(&alice, &target).await;
    }
    wait_for_only_the_old_file(&cluster).await;
}

async fn every_write_is_refused(alice: &Caller, upload_url: &str) {
    let keep = json!({ "paths": [format!("{SCRATCH}/a")], "destination": "/project/hp2c" });

    for answer in [
        alice.put_text(upload_url, "new").await,
        alice.put_json(&api_url("/text", "other"), &json!({ "text": "" })).await,
        alice.patch_json(&api_url("", "data"), &json!({ "path": "x" })).await,
        alice.post_text(&api_url("", "folder"), "").await,
        alice.delete(&api_url("", "data")).await,
        alice.post_json("/api/v1/systems/castor/storage/keep", &keep).await,
    ] {
        answer.expect(403);
    }
}

async fn a_file_that_hangs_times_out_and_stalls_nothing_else() {
    let (cluster, portal, alice) = start("hung-files").await;

    // While a write lease is held, the kernel blocks every other open of the file.
    let hold = "import fcntl, signal, time\n\
        signal.signal(signal.SIGIO, lambda *_: open('blocked', 'w'))\n\
        f = open('hung', 'w')\n\
        fcntl.fcntl(f, 1024, fcntl.F_WRLCK)\n\
        open('held', 'w')\n\
        while True: time.sleep(1)";
    cluster.sh("alice", &format!("echo fine > other; cat > hold.py <<'END'\n{hold}\nEND"));
    cluster.sbatch("alice", "--wrap='python3 hold.py'");
    let wait_for_file = async |name: &str| {
        eventually(name, async || cluster.home_on_host("alice").join(name).exists().then_some(()))
            .await
    };
    wait_for_file("held").await;

    let hung = tokio::spawn({
        let alice = alice.clone();
        async move { alice.get(&api_url("/content", "hung")).await }
    });
    wait_for_file("blocked").await;

    alice.get(&api_url("/content", "other")).await.expect(200).has("fine");
    portal.sign_in("alice").await.get("/storage").await.expect(200);

    hung.await.unwrap().refused(503, "files_unavailable");
    alice.get(&api_url("", "")).await.has("hold.py");
}
