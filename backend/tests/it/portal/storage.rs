//! Quotas, purge warnings and keeping files.

use std::fs;

use aws_lc_rs::digest;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hpc_portal_sandbox::{Cluster, Release};
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS},
    inbox::Inbox,
    portal::{Portal, castor},
};

const QUOTAS: &str = "/api/v1/systems/castor/storage/quotas";
const SCRATCH: &str = "/scratch/castor/alice";
const PURGE_LIST: &str = "/api/v1/systems/castor/storage/purge-list?tier=/scratch";
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/formats/fixtures");
/// A file's name, quoted for bash, that would run a command if the portal passed it on unquoted.
const ODD_NAME: &str = r#"$'run 1/caf\xe9\n$(touch owned)\''"#;

/// A client with a new token for Castor's storage feed.
pub(super) fn storage_feed(portal: &Portal) -> Caller {
    let token = portal.run(&["feed-token", "storage", "castor"]).unwrap();
    portal.visitor().with_token(&token)
}

/// Alice's quota on /home, in Open OnDemand's format.
fn ondemand_quota(hours_ago: i64, gib: u64, files: u64) -> String {
    let quota = json!({
        "user": "alice",
        "path": "/home",
        "total_block_usage": gib << 20,
        "block_limit": 50 << 20,
        "total_file_usage": files,
        "file_limit": 500_000,
    });
    let timestamp = jiff::Timestamp::now().as_second() - hours_ago * 3600;

    json!({ "version": 1, "timestamp": timestamp, "quotas": [quota] }).to_string()
}

/// The problems that the checks find in a script with this body, as JSON.
async fn warnings(caller: &Caller, body: &str) -> String {
    let draft = json!({ "script": format!("#!/bin/bash\n#SBATCH -t5\n{body}") });
    let review = caller.post_json(&format!("{JOBS}/check"), &draft).await.json();
    review["problems"].to_string()
}

/// Each quota that the user is shown, as its place and its state, sorted.
async fn quota_states(portal: &Portal, user: &str) -> Vec<String> {
    let storage = portal.api(user).await.get("/api/v1/storage").await.json();
    let to_line = |quota: &Value| {
        format!("{} {}", quota["place"].as_str().unwrap(), quota["state"].as_str().unwrap())
    };

    let mut lines: Vec<String> =
        storage["quotas"].as_array().unwrap().iter().map(to_line).collect();
    lines.sort();
    lines
}

async fn purge_list(caller: &Caller, query: &str) -> Value {
    caller.get(&format!("/api/v1/storage/purge{query}")).await.json()["items"][0].take()
}

/// A full home has broken other portals, with no useful message.
#[tokio::test]
async fn a_full_file_count_is_named_and_the_portal_keeps_working() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::on(cluster).await;
    let feed = storage_feed(&portal);
    let alice = portal.sign_in("alice").await;

    feed.post_text(QUOTAS, &ondemand_quota(72, 4, 500_000)).await.expect(200);
    alice.get("/").await.lacks("is full");
    alice.get("/storage").await.has("Unknown").has("Measured 3 d");

    feed.post_text(QUOTAS, &ondemand_quota(0, 10, 500_000)).await.expect(200);
    feed.post_text(QUOTAS, &ondemand_quota(24, 8, 1)).await.expect(200);
    let message = "Your file count on /home is full: 500,000 of 500,000.";
    for path in ["/", "/storage", "/jobs/new"] {
        alice.get(path).await.expect(200).has(message);
    }
    alice
        .get("/storage")
        .await
        .has("10 GiB")
        .has("+6 GiB and +0 files in 3 days")
        .has("/project/hp2c")
        .has("/store/biology");

    assert_has(&warnings(&alice.api().await, "true").await, message);
    alice.get("/files").await.expect(200);
    alice.api().await.submit("#!/bin/sh\n#SBATCH -t1 -o /dev/null\ntrue").await;

    // An example system's default quota has the same figure.
    let seen_by_bob = portal.sign_in("bob").await.get("/storage").await.lacks("/project/hp2c");
    assert!(!seen_by_bob.text.replace("50 GB, 500,000 files", "").contains("500,000"));
    portal
        .visitor()
        .get("/storage")
        .await
        .has("/project/PROJECT")
        .has("30 days after a file")
        .has("Where should this go?")
        .has("No backup")
        .has("<dt>Mounted on</dt><dd><a href=\"/systems/castor\">Castor</a>")
        .lacks("Free now");

    let size = cluster.sh("alice", "df -B1 --output=size /scratch | tail -1");
    eventually("the capacity", async || {
        let tiers = alice.get("/api/v1/storage").await.text;
        tiers.contains(&format!("\"size_bytes\":{},", size.trim())).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_feed_takes_each_tool_and_asks_for_what_the_output_does_not_say() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let feed = storage_feed(&portal);
    let fixture = |name: &str| fs::read_to_string(format!("{FIXTURES}/{name}.txt")).unwrap();

    portal.api("admin").await.post_text(QUOTAS, &fixture("quota")).await.expect(401);

    for (name, labels, status, message) in [
        ("beegfs", "", 422, "give user= or project="),
        ("beegfs", "project=hp2c", 422, "give tier="),
        ("beegfs", "project=hp2c&tier=/store", 200, "project:hp2c"),
        ("mmlsquota", "tier=/scratch", 422, "choose one with only="),
        ("mmlsquota", "tier=/scratch&only=gpfs1", 200, "user:alice"),
        ("mmlsquota-colons", "tier=/project", 200, "project:biology"),
        ("quota", "", 200, "10.0.0.1:/apps"),
        ("lfs-quota", "", 200, "project:77"),
        ("lscpu", "", 422, "not the output of lfs quota"),
    ] {
        let answer = feed.post_text(&format!("{QUOTAS}?{labels}"), &fixture(name)).await;
        answer.expect(status).has(message);
    }

    assert_eq!(
        quota_states(&portal, "alice").await,
        [
            "/lustre/a/long/mount over",
            "/project fine",
            "/scratch full",
            "/store fine",
            "10.0.0.1:/apps over",
            "10.0.0.1:/home full"
        ]
    );
    assert_eq!(quota_states(&portal, "bob").await, ["/project fine"]);

    portal
        .sign_in("alice")
        .await
        .get("/storage")
        .await
        .has("Grace left: 6days")
        .has("The grace has run out")
        .has("Some servers did not answer");
}

#[tokio::test]
async fn the_composer_warns_when_results_go_only_to_a_purged_tier() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let alice = portal.api("alice").await;

    for (script, is_warning_expected) in [
        (format!("#SBATCH -D {SCRATCH}\n./run"), true),
        ("cd $SCRATCH\n./run # then to the project".to_owned(), true),
        (format!("cd {SCRATCH}\n./run\ncp out /project/hp2c/"), false),
        ("cd ${SCRATCH}\nrsync out ~/results".to_owned(), false),
        (format!("./run --input {SCRATCH}/in"), false),
    ] {
        let has_warning =
            warnings(&alice, &script).await.contains("only to /scratch, which is purged");
        assert_eq!(has_warning, is_warning_expected, "{script}");
    }
}

#[tokio::test]
async fn old_files_are_told_of_and_kept_only_when_their_copy_is_verified() {
    let cluster = cluster::own("purge", Release::V24_11, 2, &[]);
    let inbox = Inbox::start().await;
    let settings = inbox.settings.clone() + &castor(&cluster, &cluster.slurmrestd_url());
    let mut portal = Portal::start(&settings).await;
    let browser = portal.sign_in("alice").await;
    let alice = portal.api("alice").await;
    make_old_files(&cluster);

    let list = purge_list(&alice, "").await;
    assert_eq!(list["total"], 4);
    assert_eq!(list["files"][0]["path"], format!("{SCRATCH}/same"));
    assert!(list["gap"].is_null(), "{list}");
    let home = browser.get("/").await;
    home.has("4 files of yours on /scratch will be purged: 1 at any time now, and the next from");

    portal.sql("UPDATE people SET email = 'alice@example.org'").await;
    browser.post_form("/notices", &[("purge", "on"), ("email", "on")]).await.expect(303);
    assert_has(&inbox.letter("will be purged").await, "/storage/purge");

    // No second message may come, although a new week seems to have begun.
    move_the_notice_to_last_week(&portal, &alice).await;
    eventually("the outbox", async || (portal.count("outbox").await == 0).then_some(())).await;
    portal.restart().await;

    only_verified_copies_are_kept(&cluster, &browser, &alice).await;
    the_list_follows_the_files(&cluster, &alice).await;
    the_sites_own_list_replaces_the_scan(&portal, &browser, &alice).await;

    assert_eq!(inbox.letters().len(), 1);
}

/// Makes four files that will be purged, some that will not, and namesakes of two in the project.
fn make_old_files(cluster: &Cluster) {
    let script = format!(
        "cd {SCRATCH}; mkdir 'run 1'
        for name in {ODD_NAME} clash same damaged read; do
            echo data > \"$name\"; touch -d '25 days ago' \"$name\"
        done
        touch new; touch -a read; touch -d '40 days ago' same
        ln -s /home/alice link; touch -d '90 days ago' ~/elsewhere
        mkdir /project/hp2c/alice
        echo other > /project/hp2c/alice/clash; echo data > /project/hp2c/alice/same"
    );
    cluster.sh("alice", &script);
}

/// A purge notice's id is a hash that includes its week.
async fn move_the_notice_to_last_week(portal: &Portal, alice: &Caller) {
    let person = alice.get("/api/v1/me").await.json()["id"].take();
    let last_week = jiff::Timestamp::now().as_second() / (7 * 86_400) - 1;
    let key = format!("{} castor/scratch {last_week} 0 purge", person.as_str().unwrap());
    let id = BASE64_URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, key.as_bytes()));

    portal.sql(&format!("UPDATE notices SET id = '{id}'")).await;
}

async fn only_verified_copies_are_kept(cluster: &Cluster, browser: &Caller, alice: &Caller) {
    let keep_all_in = async |destination: &str| {
        let form = [
            ("system", "castor"),
            ("tier", "/scratch"),
            ("all", ""),
            ("key", "k"),
            ("destination", destination),
        ];
        browser.post_form("/storage/purge", &form).await
    };
    keep_all_in("/project/other").await.expect(422);

    // This cp damages one copy, as a faulty disk would.
    let faulty_cp = r#"cp() { command cp "$@"; [[ $3 != */damaged ]] || echo x >> "$4"; }"#;
    cluster.sh("alice", &format!("echo '{faulty_cp}; export -f cp' > .bash_profile"));

    let mut jobs = Vec::new();
    for _ in 0..2 {
        let sent = keep_all_in("/project/hp2c").await.expect(303);
        jobs.push(sent.header("location").rsplit('/').next().unwrap().to_owned());
    }
    assert_eq!(jobs[0], jobs[1]);

    cluster.wait_for_state(&jobs[0], "FAILED").await;
    let output = alice.get(&format!("{JOBS}/{}/output", jobs[0])).await;
    output.has("clash was left where it is").has("damaged was left where it is");

    let mode = cluster.sh("alice", &format!("stat -c %a /project/hp2c/alice/{ODD_NAME}"));
    assert_eq!(mode, "600");
    let show_project = format!("cd /project/hp2c/alice; cat {ODD_NAME} clash; ls -A");
    assert_eq!(cluster.sh("alice", &show_project), "data\nother\nclash\nrun 1\nsame");
    let list_scratch = format!("cd {SCRATCH}; find . -type f ! -name 'slurm-*' | sort | xargs");
    assert_eq!(cluster.sh("alice", &list_scratch), "./clash ./damaged ./new ./read");
}

async fn the_list_follows_the_files(cluster: &Cluster, alice: &Caller) {
    // The job has read the two files that it left, which puts their purge off.
    assert_eq!(purge_list(alice, "").await["total"], 0);

    cluster.sh("alice", &format!("cd {SCRATCH}; touch -d '25 days ago' clash damaged"));
    assert_eq!(purge_list(alice, "?rescan=true").await["total"], 2);

    cluster.sh("alice", &format!("cd {SCRATCH}; mv clash renamed"));
    assert_has(&purge_list(alice, "").await.to_string(), "/renamed");
}

async fn the_sites_own_list_replaces_the_scan(portal: &Portal, browser: &Caller, alice: &Caller) {
    let feed = storage_feed(portal);
    let undated = format!("{SCRATCH}/new\n");
    feed.put_text(PURGE_LIST, &undated).await.expect(422).has("line 1: it needs a date");
    let outside = "2030-01-02\t/scratch/../home/alice/x\n";
    feed.put_text(PURGE_LIST, outside).await.expect(422).has("not a path in /scratch");

    let from_windows = format!(
        "\u{feff}{SCRATCH}/new\r\n{SCRATCH}/gone\r\n2030-01-01\t/scratch/castor/bob/his\r\n"
    );
    feed.put_text(&format!("{PURGE_LIST}&date=2030-01-02"), &from_windows).await.expect(200);
    let list = purge_list(alice, "?rescan=true").await;
    let file =
        json!({ "path": format!("{SCRATCH}/new"), "size": 0, "purge_at": "2030-01-02T00:00:00Z" });
    assert_eq!(list["files"], json!([file]));

    feed.put_text(PURGE_LIST, "").await.expect(200);
    browser.get("/storage/purge").await.has("The list has no file of yours");
}
