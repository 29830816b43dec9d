//! Two portals on one PostgreSQL, behind nginx.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    time::Duration,
};

use hpc_portal_sandbox::Release;
use reqwest::Method;
use serde_json::json;
use tokio::process::Child;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS, send},
    inbox::Inbox,
    nginx,
    portal::{Portal, castor, free_address},
    postgres::Postgres,
};

async fn start_nginx(replicas: &[Portal; 2]) -> (String, Child) {
    let address = free_address();
    let folder = replicas[0].path("");
    let server_line = |replica: &Portal| {
        format!("server {} fail_timeout=1s;", replica.url.replace("http://", ""))
    };
    let servers = replicas.each_ref().map(server_line).concat();
    let site = format!(
        "upstream portal {{ {servers} }}
         server {{ listen {address}; location / {{ proxy_pass http://portal; }} }}"
    );

    nginx::start(&folder, address, &site).await
}

/// Submits a job as a careful program would: again with the same key, until there is an answer.
async fn submit(caller: &Caller, name: &str) {
    let job = json!({ "script": format!("#!/bin/sh\n#SBATCH --hold -J {name}\ntrue") });

    eventually(name, async || {
        let request = caller.request(Method::POST, JOBS).header("idempotency-key", name);
        let answer = send(request.json(&job)).await;
        assert!([201, 502, 503].contains(&answer.status), "{}", answer.text);
        (answer.status == 201).then_some(())
    })
    .await;
}

/// Waits until more than ten further pages have been written.
async fn wait_for_more_writes(written: &RefCell<Vec<String>>) {
    let before = written.borrow().len();
    eventually("more writes", async || (written.borrow().len() > before + 10).then_some(())).await;
}

/// Kills and restarts each replica twice, with writes in between.
async fn kill_in_turn(replicas: &mut [Portal; 2], written: &RefCell<Vec<String>>) {
    for victim in [0, 1, 0, 1] {
        wait_for_more_writes(written).await;
        replicas[victim].kill().await;

        wait_for_more_writes(written).await;
        replicas[victim].restart().await;
        // nginx leaves a server out for its fail_timeout.
        tokio::time::sleep(Duration::from_secs(3)).await;
    }
}

#[tokio::test]
async fn either_replica_can_be_killed_under_load() {
    let cluster = cluster::own("replicas", Release::V24_11, 2, &[]);
    let postgres = Postgres::start();
    let settings = format!(
        "limits.submissions_per_minute = 100000\n{}",
        castor(&cluster, &cluster.slurmrestd_url())
    );
    let start_replica =
        || Portal::with_database(Some(&postgres.url), &settings).with_example_site();
    let mut replicas = [start_replica().await, start_replica().await];
    let (url, _nginx) = start_nginx(&replicas).await;

    let reader = replicas[0].sign_in("alice").await.at(&url);
    let admin = replicas[1].api("admin").await.at(&url);
    let alice = reader.api().await;

    let is_over = Cell::new(false);
    let written = RefCell::new(Vec::new());
    let turns = || (0..).take_while(|_| !is_over.get());

    let reads = async {
        for _ in turns() {
            // An answer that was under way is cut off.
            if let Ok(answer) = reader.request(Method::GET, "/account").send().await {
                assert_eq!(answer.status(), 200);
            }
        }
    };
    let writes = async {
        for slug in turns().map(|turn| format!("page-{turn}")) {
            if admin.try_to_write(&slug, &slug).await == Some(200) {
                written.borrow_mut().push(slug);
            }
        }
    };
    let submits = async {
        let mut names = Vec::new();
        for name in turns().map(|turn| format!("job-{turn:05}")) {
            submit(&alice, &name).await;
            names.push(name);
        }
        names
    };
    let kills = async {
        kill_in_turn(&mut replicas, &written).await;
        is_over.set(true);
    };
    let (_, _, names, _) = tokio::join!(reads, writes, submits, kills);

    assert_eq!(cluster.sh("root", "squeue -ho %j -S j"), names.join("\n"));
    for replica in &replicas {
        for slug in written.clone().take() {
            replica.visitor().get(&format!("/api/v1/docs/{slug}")).await.expect(200);
        }
    }

    for (writer, other) in [(0, 1), (1, 0)] {
        let text = format!("written on {writer}");
        admin.at(&replicas[writer].url).write("both", &text).await;
        replicas[other].visitor().get("/docs/both").await.has(&text);
    }
}

#[tokio::test]
async fn no_job_benchmark_or_letter_goes_out_twice() {
    let cluster = cluster::own("twice", Release::V24_11, 2, &[]);
    let postgres = Postgres::start();
    let inbox = Inbox::start().await;
    let suite =
        "benchmark_user = 'bench'\nbenchmarks.stream = { every_hours = 24, setup = 'exit 1' }";
    let settings = format!(
        "site.help_email = 'help@example.org'\n{}{}{suite}",
        inbox.settings,
        castor(&cluster, &cluster.slurmrestd_url())
    );

    let mut replicas = [(); 2].map(|()| Portal::with_database(Some(&postgres.url), &settings));
    let [first, second] = &mut replicas;
    tokio::join!(first.restart(), second.restart());

    let alice = first.api("alice").await;
    first.sql("UPDATE people SET email = 'alice@example.org' WHERE unix_name = 'alice'").await;

    let subscription = json!({ "ended": true, "email": true });
    alice.put_json("/api/v1/notices/settings", &subscription).await.expect(204);

    for name in ["a", "b", "c", "d"] {
        let on_second = alice.at(&second.url);
        tokio::join!(submit(&alice, name), submit(&on_second, name));
        let [id] = &cluster.jobs_named(name)[..] else { panic!("not one job called {name}") };

        let question = json!({ "question": "Why?", "report": name });
        alice.post_json(&format!("{JOBS}/{id}/help"), &question).await.expect(202);
        cluster.sh("alice", &format!("scancel {id}"));
    }

    eventually("all to be done", async || {
        let is_all_sent = inbox.letters().len() >= 8 && first.count("outbox").await == 0;
        (is_all_sent && first.count("benchmark_runs WHERE state = 'failed'").await > 0)
            .then_some(())
    })
    .await;

    let messages = inbox.letters();
    let subjects: BTreeSet<&str> = messages
        .iter()
        .map(|message| message.lines().find(|line| line.starts_with("Subject")).unwrap())
        .collect();
    assert_eq!(subjects.len(), messages.len(), "{messages:?}");

    let benchmark_jobs = cluster.jobs_named("benchmark-stream").len();
    assert_eq!((benchmark_jobs, first.count("benchmark_runs").await), (1, 1));
}
