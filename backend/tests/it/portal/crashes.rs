//! `kill -9` during edits, imports and submits.

use std::{cell::RefCell, collections::BTreeSet, fs, process::Stdio, time::Duration};

use hpc_portal_sandbox::{Cluster, Release};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    cluster::{self, Commands},
    http::{Caller, JOBS},
    portal::{Portal, castor},
};

const FILES_IN_AN_IMPORT: i64 = 5;

fn script(name: &str) -> String {
    format!("#!/bin/sh\n#SBATCH --hold -J {name}\ntrue")
}

/// The names of the writes that the portal has acknowledged, over all rounds.
#[derive(Default)]
struct Ledger {
    edits: RefCell<Vec<String>>,
    imports: RefCell<Vec<String>>,
    submits: RefCell<Vec<String>>,
    /// The job's id for each of `submits`.
    job_ids: RefCell<Vec<Value>>,
    /// Every import that was started, whether or not it was acknowledged.
    begun_imports: RefCell<Vec<String>>,
}

/// Endless names, none of which starts another.
fn names(round: usize) -> impl Iterator<Item = String> {
    (0..).map(move |turn| format!("r{round}t{turn}x"))
}

async fn keep_editing(admin: &Caller, round: usize, ledger: &Ledger) {
    for name in names(round) {
        assert_eq!(admin.try_to_write(&name, &name).await, Some(200));
        ledger.edits.borrow_mut().push(name);
    }
}

async fn keep_importing(portal: &Portal, round: usize, ledger: &Ledger) {
    for name in names(round) {
        fs::create_dir(portal.path(&name)).unwrap();
        for number in 0..FILES_IN_AN_IMPORT {
            let file = portal.path(&format!("{name}/{name}{number}.toml"));
            fs::write(file, "name = 'A system'").unwrap();
        }
        ledger.begun_imports.borrow_mut().push(name.clone());

        let mut command = tokio::process::Command::from(portal.command(&["import", &name]));
        let status = command.stdout(Stdio::null()).kill_on_drop(true).status().await.unwrap();
        assert!(status.success());
        ledger.imports.borrow_mut().push(name);
    }
}

async fn keep_submitting(alice: &Caller, round: usize, ledger: &Ledger) {
    for name in names(round) {
        let request = alice.request(Method::POST, JOBS).json(&json!({ "script": script(&name) }));
        let answer = request.send().await.unwrap();
        assert_eq!(answer.status(), 201);

        let id = answer.json::<Value>().await.unwrap()["id"].take();
        ledger.job_ids.borrow_mut().push(id);
        ledger.submits.borrow_mut().push(name);
    }
}

#[tokio::test]
async fn a_hundred_kills_lose_no_acknowledged_write() {
    let cluster = cluster::own("crashes", Release::V24_11, 2, &[]);
    let settings = format!(
        "limits.submissions_per_minute = 100000\n{}home = '/home/{{user}}'",
        castor(&cluster, &cluster.slurmrestd_url())
    );
    let mut portal = Portal::new(&settings).await;
    portal.restart().await;
    let admin = portal.api("admin").await;
    let alice = portal.api("alice").await;
    let mut random = fastrand::Rng::with_seed(9);
    let ledger = Ledger::default();

    for round in 0..100 {
        let writes = async {
            tokio::join!(
                keep_editing(&admin, round, &ledger),
                keep_importing(&portal, round, &ledger),
                keep_submitting(&alice, round, &ledger),
            )
        };

        // The delay counts from an acknowledgement, so the kill falls among writes on any machine.
        let watched = [&ledger.edits, &ledger.imports, &ledger.submits][round % 3];
        let delay = Duration::from_micros(random.u64(..150_000));
        let count_before = watched.borrow().len();
        let time_to_kill = async {
            while watched.borrow().len() == count_before {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            tokio::time::sleep(delay).await;
        };

        tokio::select! {
            _ = writes => unreachable!(),
            () = time_to_kill => portal.restart().await,
        }
    }

    every_edit_is_published(&portal, &admin, &ledger).await;
    every_import_is_whole_or_absent(&portal, &ledger).await;
    every_job_went_out_once(&cluster, &alice, &ledger).await;
}

async fn every_edit_is_published(portal: &Portal, admin: &Caller, ledger: &Ledger) {
    for name in ledger.edits.take() {
        let page = admin.get(&format!("/api/v1/content/docs/{name}")).await.json();
        assert_eq!(page["record"]["body"], name);
    }

    assert_eq!(portal.count("content WHERE published_revision IS NULL").await, 0);
    assert_eq!(
        portal.count("content").await,
        portal.count("audit WHERE action = 'published'").await
    );
}

async fn every_import_is_whole_or_absent(portal: &Portal, ledger: &Ledger) {
    for name in ledger.begun_imports.take() {
        let stored =
            portal.count(&format!("content WHERE kind = 'systems' AND slug LIKE '{name}%'")).await;
        let is_acknowledged = ledger.imports.borrow().contains(&name);

        assert!(
            stored == FILES_IN_AN_IMPORT || (stored == 0 && !is_acknowledged),
            "{name} has {stored}"
        );
    }
}

async fn every_job_went_out_once(cluster: &Cluster, alice: &Caller, ledger: &Ledger) {
    let queue = cluster.sh("root", "squeue -ho %j");
    let job_names: BTreeSet<&str> = queue.lines().collect();
    assert_eq!(job_names.len(), queue.lines().count(), "a job went out twice");

    for (name, id) in ledger.submits.take().iter().zip(ledger.job_ids.take()) {
        let draft = alice.get(&format!("{JOBS}/{}/script", id.as_str().unwrap())).await.json();
        assert_eq!(draft["script"], script(name));
    }
}
