//! Quotas, purge warnings and keeping files.

use aws_lc_rs::digest;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hpc_portal_sandbox::Release;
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

fn feed(portal: &Portal) -> Caller {
    portal.visitor().with_token(&portal.run(&["feed-token", "storage", "castor"]).unwrap())
}

fn ondemand(hours_ago: i64, gib: u64, files: u64) -> String {
    let quota = json!({ "user": "alice", "path": "/home", "total_block_usage": gib << 20, "block_limit": 50 << 20, "total_file_usage": files, "file_limit": 500_000 });
    json!({ "version": 1, "timestamp": jiff::Timestamp::now().as_second() - hours_ago * 3600, "quotas": [quota] }).to_string()
}

async fn warnings(caller: &Caller, script: &str) -> String {
    caller
        .post_json(
            &format!("{JOBS}/check"),
            &json!({ "script": format!("#!/bin/bash\n#SBATCH -t5\n{script}") }),
        )
        .await
        .json()["problems"]
        .to_string()
}

/// Pitfall 22.
#[tokio::test]
async fn a_full_file_count_is_named_and_the_portal_keeps_working() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let feed = feed(&portal);
    let alice = portal.sign_in("alice").await;
    feed.post_text(QUOTAS, &ondemand(72, 4, 500_000)).await.expect(200);
    alice.get("/").await.lacks("is full");
    alice.get("/storage").await.has("Unknown").has("Measured 3 d");

    feed.post_text(QUOTAS, &ondemand(0, 10, 500_000)).await.expect(200);
    feed.post_text(QUOTAS, &ondemand(24, 8, 1)).await.expect(200);
    let says = "Your file count on /home is full: 500,000 of 500,000.";
    for path in ["/", "/storage", "/jobs/new"] {
        alice.get(path).await.expect(200).has(says);
    }
    alice
        .get("/storage")
        .await
        .has("10 GiB")
        .has("+6 GiB and +0 files in 3 days")
        .has("/project/hp2c")
        .has("/store/biology");
    assert_has(&warnings(&alice.api().await, "true").await, says);
    alice.get("/files").await.expect(200);
    alice.api().await.submit("#!/bin/sh\n#SBATCH -t1 -o /dev/null\ntrue").await;
    portal.sign_in("bob").await.get("/storage").await.lacks("500,000").lacks("/project/hp2c");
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
    let size =
        cluster::shared(Release::V24_11).sh("alice", "df -B1 --output=size /scratch | tail -1");
    eventually("the capacity", async || {
        let tiers = alice.get("/api/v1/storage").await.text;
        tiers.contains(&format!("\"size_bytes\":{},", size.trim())).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_feed_takes_each_tool_and_asks_for_what_the_output_does_not_say() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let feed = feed(&portal);
    let fixture = |name: &str| {
        std::fs::read_to_string(format!(
            "{}/crates/formats/fixtures/{name}.txt",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    };
    portal.api("admin").await.post_text(QUOTAS, &fixture("quota")).await.expect(401);
    for (name, labels, status, says) in [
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
        feed.post_text(&format!("{QUOTAS}?{labels}"), &fixture(name))
            .await
            .expect(status)
            .has(says);
    }
    let seen = async |user: &str| {
        let line = |it: &Value| {
            format!("{} {}", it["place"].as_str().unwrap(), it["state"].as_str().unwrap())
        };
        let mut all: Vec<String> =
            portal.api(user).await.get("/api/v1/storage").await.json()["quotas"]
                .as_array()
                .unwrap()
                .iter()
                .map(line)
                .collect();
        all.sort();
        all
    };
    assert_eq!(
        seen("alice").await,
        [
            "/lustre/a/long/mount over",
            "/project fine",
            "/scratch full",
            "/store fine",
            "10.0.0.1:/apps over",
            "10.0.0.1:/home full"
        ]
    );
    assert_eq!(seen("bob").await, ["/project fine"]);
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
    for (script, warns) in [
        (format!("#SBATCH -D {SCRATCH}\n./run"), true),
        ("cd $SCRATCH\n./run # then to the project".to_owned(), true),
        (format!("cd {SCRATCH}\n./run\ncp out /project/hp2c/"), false),
        ("cd ${SCRATCH}\nrsync out ~/results".to_owned(), false),
        (format!("./run --input {SCRATCH}/in"), false),
    ] {
        assert_eq!(
            warnings(&alice, &script).await.contains("only to /scratch, which is purged"),
            warns,
            "{script}"
        );
    }
}

#[tokio::test]
async fn old_files_are_told_of_and_kept_only_when_their_copy_is_verified() {
    let cluster = cluster::own("purge", Release::V24_11, 2, &[]);
    let inbox = Inbox::start().await;
    let mut portal =
        Portal::start(&(inbox.settings.clone() + &castor(&cluster, &cluster.slurmrestd_url())))
            .await;
    let browser = portal.sign_in("alice").await;
    let alice = portal.api("alice").await;
    let odd = r#"$'run 1/caf\xe9\n$(touch owned)\''"#;
    cluster.sh("alice", &format!(
        "cd {SCRATCH}; mkdir 'run 1'; for name in {odd} clash same damaged read; do echo data > \"$name\"; touch -d '25 days ago' \"$name\"; done
         touch new; touch -a read; touch -d '40 days ago' same; ln -s /home/alice link; touch -d '90 days ago' ~/elsewhere
         mkdir /project/hp2c/alice; echo other > /project/hp2c/alice/clash; echo data > /project/hp2c/alice/same"
    ));
    let doomed = async |query: &str| {
        alice.get(&format!("/api/v1/storage/purge{query}")).await.json()["items"][0].take()
    };
    let list = doomed("").await;
    assert_eq!(
        (&list["total"], &list["files"][0]["path"], &list["gap"]),
        (&json!(4), &json!(format!("{SCRATCH}/same")), &json!(null))
    );
    browser
        .get("/")
        .await
        .has("4 files of yours on /scratch will be purged: 1 at any time now, and the next from");
    portal.sql("UPDATE people SET email = 'alice@example.org'").await;
    browser.post_form("/notices", &[("purge", "on"), ("email", "on")]).await.expect(303);
    assert_has(&inbox.letter("will be purged").await, "/storage/purge");
    // As if a week had begun since. No second letter may come.
    let person = alice.get("/api/v1/me").await.json()["id"].take();
    let week = jiff::Timestamp::now().as_second() / (7 * 86_400) - 1;
    let id = format!("{} castor/scratch {week} 0 purge", person.as_str().unwrap());
    let id = BASE64_URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, id.as_bytes()));
    portal.sql(&format!("UPDATE notices SET id = '{id}'")).await;
    eventually("the outbox", async || (portal.count("outbox").await == 0).then_some(())).await;
    portal.restart().await;

    let keep = [("system", "castor"), ("tier", "/scratch"), ("all", ""), ("key", "k")];
    browser
        .post_form("/storage/purge", &[&keep[..], &[("destination", "/project/other")]].concat())
        .await
        .expect(422);
    // This cp damages one copy, as a faulty disk would.
    cluster.sh("alice", r#"echo 'cp() { command cp "$@"; [[ $3 != */damaged ]] || echo x >> "$4"; }; export -f cp' > .bash_profile"#);
    let mut jobs = Vec::new();
    for _ in 0..2 {
        let sent = browser
            .post_form("/storage/purge", &[&keep[..], &[("destination", "/project/hp2c")]].concat())
            .await
            .expect(303);
        jobs.push(sent.header("location").rsplit('/').next().unwrap().to_owned());
    }
    assert_eq!(jobs[0], jobs[1]);
    cluster.wait_for_state(&jobs[0], "FAILED").await;
    alice
        .get(&format!("{JOBS}/{}/output", jobs[0]))
        .await
        .has("clash was left where it is")
        .has("damaged was left where it is");
    assert_eq!(cluster.sh("alice", &format!("stat -c %a /project/hp2c/alice/{odd}")), "600");
    assert_eq!(
        cluster.sh("alice", &format!("cd /project/hp2c/alice; cat {odd} clash; ls -A")),
        "data\nother\nclash\nrun 1\nsame"
    );
    assert_eq!(
        cluster
            .sh("alice", &format!("cd {SCRATCH}; find . -type f ! -name 'slurm-*' | sort | xargs")),
        "./clash ./damaged ./new ./read"
    );
    // The job has read the two that it left, which puts their purge off.
    assert_eq!(doomed("").await["total"], 0);
    cluster.sh("alice", &format!("cd {SCRATCH}; touch -d '25 days ago' clash damaged"));
    assert_eq!(doomed("?rescan=true").await["total"], 2);
    cluster.sh("alice", &format!("cd {SCRATCH}; mv clash renamed"));
    assert_has(&doomed("").await.to_string(), "/renamed");

    let feed = feed(&portal);
    let site = "/api/v1/systems/castor/storage/purge-list?tier=/scratch";
    feed.put_text(site, &format!("{SCRATCH}/new\n"))
        .await
        .expect(422)
        .has("line 1: it needs a date");
    feed.put_text(site, "2030-01-02\t/scratch/../home/alice/x\n")
        .await
        .expect(422)
        .has("not a path in /scratch");
    feed.put_text(
        &format!("{site}&date=2030-01-02"),
        &format!(
            "\u{feff}{SCRATCH}/new\r\n{SCRATCH}/gone\r\n2030-01-01\t/scratch/castor/bob/his\r\n"
        ),
    )
    .await
    .expect(200);
    let list = doomed("?rescan=true").await;
    assert_eq!(
        list["files"],
        json!([{ "path": format!("{SCRATCH}/new"), "size": 0, "purge_at": "2030-01-02T00:00:00Z" }])
    );
    feed.put_text(site, "").await.expect(200);
    browser.get("/storage/purge").await.has("The list has no file of yours");
    assert_eq!(inbox.letters().len(), 1);
}
