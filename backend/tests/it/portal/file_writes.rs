//! Writes to files that meet other writes, stalled transfers, or a refusal.

use futures_util::future::join_all;
use hpc_portal_sandbox::{Cluster, Release};
use reqwest::Method;
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::files::{api_url, page_url};
use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Answer, Caller, send},
    portal::{Portal, castor},
};

/// The shared cluster, with a new folder in alice's home.
fn cluster_with(folder: &str) -> &'static Cluster {
    let cluster = cluster::shared(Release::V24_11);
    cluster.sh("alice", &format!("mkdir {folder}"));
    cluster
}

fn sorted_statuses(answers: &[Answer]) -> Vec<u16> {
    let mut statuses: Vec<u16> = answers.iter().map(|answer| answer.status).collect();
    statuses.sort();
    statuses
}

#[tokio::test]
async fn of_writes_from_one_version_only_one_is_taken_also_across_replicas() {
    let cluster = cluster_with("races");
    let portal = Portal::on(cluster).await;
    let settings = castor(cluster, &cluster.slurmrestd_url());
    let mut replica = Portal::with_database(Some(&portal.database), &settings);
    replica.restart().await;

    let alice = portal.api("alice").await;
    let callers = [alice.clone(), alice.at(&replica.url)];

    one_save_of_two_is_taken(&callers).await;
    one_upload_of_many_is_taken(&callers).await;

    let folder = api_url("", "races/folder");
    let answers = join_all((0..6).map(|index| callers[index % 2].post_text(&folder, ""))).await;
    assert_eq!(sorted_statuses(&answers), [204, 409, 409, 409, 409, 409]);

    assert_eq!(portal.count("file_locks").await, 0);
    eventually("the losers' files to go", async || {
        (cluster.sh("alice", "ls -A races") == "folder\ntext\nupload").then_some(())
    })
    .await;
}

async fn one_save_of_two_is_taken(callers: &[Caller; 2]) {
    let alice = &callers[0];
    let url = api_url("/text", "races/text");
    let mut saved = alice.put_json(&url, &json!({ "text": "first" })).await.expect(200).json();

    for round in 0..20 {
        let bodies = [0, 1]
            .map(|side| json!({ "text": format!("{round} {side}"), "version": saved["version"] }));
        let saves = callers.iter().zip(&bodies).map(|(caller, body)| caller.put_json(&url, body));
        let answers = join_all(saves).await;
        assert_eq!(sorted_statuses(&answers), [200, 409]);

        let winner = answers.iter().position(|answer| answer.status == 200).unwrap();
        saved = alice.get(&url).await.json();
        assert_eq!(saved["text"], bodies[winner]["text"]);
    }
}

async fn one_upload_of_many_is_taken(callers: &[Caller; 2]) {
    let alice = &callers[0];
    let content = api_url("/content", "races/upload");
    let uploads = (0..20).map(|index| callers[index % 2].put_text(&content, "same size"));
    let answers = join_all(uploads).await;
    assert_eq!(sorted_statuses(&answers), [vec![204], vec![409; 19]].concat());

    // All of these have one size, and most fall in one second.
    let mut version = alice.get(&content).await.header("etag").to_owned();
    for _ in 0..5 {
        let address = format!("{content}&version={}", version.trim_matches('"'));
        let uploads = callers.iter().map(|caller| caller.put_text(&address, "same size"));
        let answers = join_all(uploads).await;
        assert_eq!(sorted_statuses(&answers), [204, 409]);

        let stale = alice.request(Method::PUT, &content).header("if-match", &version).body("old");
        send(stale).await.refused(412, "conflict");

        version = alice.get(&content).await.header("etag").to_owned();
        assert!(answers.iter().any(|answer| answer.header("etag") == version));
    }
}

#[tokio::test]
async fn a_write_into_a_folder_that_is_missing_names_the_folder() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let alice = portal.api("alice").await;

    let save = alice.put_json(&api_url("/text", "absent/a"), &json!({ "text": "a" })).await;
    let upload = alice.put_text(&api_url("/content", "absent/a"), "a").await;

    for answer in [save, upload] {
        answer.expect(404).has("There is no folder /home/alice/absent.");
    }
}

#[tokio::test]
async fn transfers_that_stand_still_hold_up_no_page_save_or_submit() {
    let cluster = cluster_with("stalls");
    cluster.sh("alice", "truncate -s 1G stalls/large; echo small > stalls/small");
    let settings = castor(cluster, &cluster.slurmrestd_url());
    let portal = Portal::start(&format!("server.timeout_seconds = 600\n{settings}")).await;
    let alice = portal.api("alice").await;

    let mut stalled = Vec::new();
    for index in 0..16 {
        let upload = api_url("/content", &format!("stalls/{index}"));
        let download = api_url("/content", "stalls/large");
        let transfers = [
            ("PUT", upload, "Expect: 100-continue\r\nContent-Length: 9", "HTTP/1.1 100"),
            ("GET", download, "Accept: */*", "HTTP/1.1 200"),
        ];
        for (method, path, headers, status_line) in transfers {
            let mut stream = alice.begin(method, &path, headers).await;
            let mut start = [0; 12];
            stream.read_exact(&mut start).await.unwrap();
            assert_eq!(str::from_utf8(&start).unwrap(), status_line);
            stalled.push(stream);
        }
    }

    alice.get(&api_url("", "stalls")).await.expect(200).has("large");
    alice.get(&api_url("/content", "stalls/small")).await.expect(200).has("small");
    alice.put_json(&api_url("/text", "stalls/note"), &json!({ "text": "x" })).await.expect(200);
    alice.submit("#!/bin/sh\n#SBATCH -t1 -o /dev/null\ntrue").await;

    drop(stalled);

    let request = alice.request(Method::GET, &api_url("/content", "stalls/large"));
    send(request.header("range", "bytes=0-999999")).await.expect(206);
    cluster.sh("alice", "rm stalls/large");
}

#[tokio::test]
async fn a_refused_file_form_comes_back_and_a_saved_one_says_so() {
    let cluster = cluster_with("forms");
    cluster.sh("alice", "echo one > forms/one; echo two > forms/two");
    let portal = Portal::on(cluster).await;
    let browser = portal.sign_in("alice").await;
    let alice = browser.api().await;

    a_refused_name_comes_back(&browser).await;
    forms_act_only_on_what_their_page_showed(cluster, &browser).await;
    large_uploads_stream_through(cluster, &browser).await;
    the_editor_takes_only_what_it_could_open_again(&browser, &alice).await;

    let files_and_texts = cluster.sh("alice", "cd forms; ls; cat two one");
    assert_eq!(files_and_texts, "b\ninner\none\ntwo\ntwo\nnewer\nmine");
}

async fn a_refused_name_comes_back(browser: &Caller) {
    for (action, path, name, status) in [
        ("/rename", "forms/one", "two", 409),
        ("/rename", "forms/one", "a/b", 422),
        ("/new", "forms", "two", 409),
    ] {
        let fields = [("name", name), ("_page", &page_url("", path))];
        let action =
            page_url(action, &format!("/home/alice/{path}")).replace('?', "?system=castor&");
        let refused = browser.post_form(&action, &fields).await;

        let refused = refused.expect(status).has("aria-invalid").has("id=\"refusal\"");
        assert_eq!(refused.field("name"), name);
    }
}

async fn forms_act_only_on_what_their_page_showed(cluster: &Cluster, browser: &Caller) {
    // The upload form names the versions that its page showed.
    let listing = browser.get(&page_url("", "forms")).await;
    let seen = listing.field("seen").replace("&#38;", "&").replace("&amp;", "&");
    let replace = [("seen", seen.as_str()), ("replace", "on")];
    cluster.sh("alice", "echo newer >> forms/two");

    let upload = page_url("/upload", "forms");
    browser.upload(&upload, &replace, "two", "mine").await.expect(409).has("has changed since");
    let second_file = [&replace[..], &[("file\"; filename=\"new", "text")]].concat();
    browser.upload(&upload, &second_file, "two", "mine").await.expect(409).has("new is uploaded.");

    let unseen = [("seen", ""), ("saw_all", "on"), ("replace", "on")];
    browser.upload(&upload, &unseen, "two", "mine").await.expect(409).has("did not show it");

    let counted = browser.post_form(&page_url("/delete", "forms"), &[("inside", "1")]).await;
    counted.expect(409).has("nothing was deleted");

    each_saved_form_says_so(browser, &replace).await;
}

/// `replace` has the upload form's fields for replacing the file `one`.
async fn each_saved_form_says_so(browser: &Caller, replace: &[(&str, &str)]) {
    let post = async |action: &str, path: &str, fields: &[(&str, &str)]| {
        browser.post_form(&page_url(action, path), fields).await
    };
    let upload = page_url("/upload", "forms");
    let edit = [("text", "x"), ("version", "")];

    for (saved, message) in [
        (browser.upload(&upload, replace, "one", "mine").await, "one+is+uploaded"),
        (post("/new", "forms", &[("name", "inner")]).await, "folder+is+made"),
        (post("/rename", "forms/new", &[("name", "b")]).await, "renamed+to+b"),
        (post("/edit", "forms/c", &edit).await, "file+is+saved"),
        (post("/edit", "forms/c", &edit).await, "file+is+saved"),
        (post("/delete", "forms/c", &[]).await, "c+is+deleted"),
    ] {
        assert_has(saved.expect(303).header("set-cookie"), message);
    }
}

/// A file of any size streams through, but what stands between the files is held in memory.
async fn large_uploads_stream_through(cluster: &Cluster, browser: &Caller) {
    let upload = page_url("/upload", "forms");
    let large = "x".repeat(5_000_000);

    browser.upload(&upload, &[], "whole", &large).await.expect(303);
    browser.upload(&upload, &[], "whole", &large).await.expect(409);
    assert_eq!(cluster.sh("alice", "wc -c < forms/whole; rm forms/whole"), "5000000");

    let huge_name = &large[..1_500_000];
    browser.upload(&upload, &[], huge_name, "text").await.expect(400);
}

async fn the_editor_takes_only_what_it_could_open_again(browser: &Caller, alice: &Caller) {
    let url = api_url("/text", "forms/large");
    let too_large = json!({ "text": "x".repeat(5_000_000) });
    alice.put_json(&url, &too_large).await.refused(413, "too_large").has("4 MiB");
    alice.put_json(&url, &json!({ "text": "a\0b" })).await.refused(422, "invalid");

    let typed = [("text", "typed\0"), ("version", "")];
    let refused = browser.post_form(&page_url("/edit", "forms/large"), &typed).await.expect(422);
    refused.has("typed").has("data-answers-a-form");
}

#[tokio::test]
async fn a_file_that_is_shared_by_an_acl_keeps_it() {
    // This sets the ACL as `setfacl -m u:$USER:rw,g::-` would leave it. The mode then reads 660.
    const SET_ACL: &str = r#"python3 -c 'import os, struct; entries = [(1, 6, -1), (2, 6, os.getuid()), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
os.setxattr("acls/shared", "system.posix_acl_access", struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries))'"#;
    const GET_ACL: &str = r#"python3 -c 'import os; print(os.getxattr("acls/shared", "system.posix_acl_access").hex())'"#;

    let cluster = cluster_with("acls");
    cluster.sh("alice", &format!("echo first > acls/shared; {SET_ACL}"));
    let acl = cluster.sh("alice", GET_ACL);
    let portal = Portal::on(cluster).await;
    let alice = portal.api("alice").await;

    let address = api_url("/text", "acls/shared");
    let mut version = alice.get(&address).await.json()["version"].take();
    for text in ["0123456789".repeat(150_000), "short".to_owned(), "equal".to_owned()] {
        let body = json!({ "text": text, "version": version });
        version = alice.put_json(&address, &body).await.expect(200).json()["version"].take();

        assert_eq!(cluster.sh("alice", "cat acls/shared"), text);
        assert_eq!(cluster.sh("alice", GET_ACL), acl);
    }

    let content = api_url("/content", "acls/shared");
    let version = alice.get(&content).await.header("etag").trim_matches('"').to_owned();
    let address = format!("{content}&version={version}");
    alice.put_text(&address, "again").await.expect(204);
    alice.put_text(&address, "stale").await.expect(409);

    eventually("the copies to go", async || {
        (cluster.sh("alice", "ls -A acls") == "shared").then_some(())
    })
    .await;
}
