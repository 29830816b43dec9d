//! `kill -9` during edits, imports and submits.

use std::{cell::RefCell, collections::BTreeSet, fs, process::Stdio, time::Duration};

use hpc_portal_sandbox::Release;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    cluster::{self, Commands},
    http::JOBS,
    portal::{Portal, castor},
};

const FILES_IN_AN_IMPORT: i64 = 5;

fn script(name: &str) -> String {
    format!("#!/bin/sh\n#SBATCH --hold -J {name}\ntrue")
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
    // The names of what was acknowledged, and the jobs' ids.
    let ([edits, imports, submits], ids): ([RefCell<Vec<String>>; 3], RefCell<Vec<Value>>) =
        Default::default();
    let mut begun_imports = Vec::new();

    for round in 0..100 {
        let names = || (0..).map(|turn| format!("r{round}t{turn}x"));
        let edit = async {
            for name in names() {
                assert_eq!(admin.try_to_write(&name, &name).await, Some(200));
                edits.borrow_mut().push(name);
            }
        };
        let import = async {
            for name in names() {
                fs::create_dir(portal.path(&name)).unwrap();
                for file in 0..FILES_IN_AN_IMPORT {
                    fs::write(
                        portal.path(&format!("{name}/{name}{file}.toml")),
                        "name = 'A system'",
                    )
                    .unwrap();
                }
                begun_imports.push(name.clone());
                let mut command = tokio::process::Command::from(portal.command(&["import", &name]));
                assert!(
                    command
                        .stdout(Stdio::null())
                        .kill_on_drop(true)
                        .status()
                        .await
                        .unwrap()
                        .success()
                );
                imports.borrow_mut().push(name);
            }
        };
        let submit = async {
            for name in names() {
                let answer = alice
                    .request(Method::POST, JOBS)
                    .json(&json!({ "script": script(&name) }))
                    .send()
                    .await
                    .unwrap();
                assert_eq!(answer.status(), 201);
                let id = answer.json::<Value>().await.unwrap()["id"].take();
                ids.borrow_mut().push(id);
                submits.borrow_mut().push(name);
            }
        };
        // Counted from an acknowledgement, so that the kill falls among writes on any machine.
        let watched = [&edits, &imports, &submits][round % 3];
        let delay = Duration::from_micros(random.u64(..150_000));
        let before = watched.borrow().len();
        let moment = async {
            while watched.borrow().len() == before {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            tokio::time::sleep(delay).await;
        };
        tokio::select! {
            _ = async { tokio::join!(edit, import, submit) } => unreachable!(),
            () = moment => portal.restart().await,
        }
    }

    for name in edits.take() {
        assert_eq!(
            admin.get(&format!("/api/v1/content/docs/{name}")).await.json()["record"]["body"],
            name
        );
    }
    assert_eq!(portal.count("content WHERE published_revision IS NULL").await, 0);
    assert_eq!(
        portal.count("content").await,
        portal.count("audit WHERE action = 'published'").await
    );
    for name in begun_imports {
        let stored =
            portal.count(&format!("content WHERE kind = 'systems' AND slug LIKE '{name}%'")).await;
        assert!(
            stored == FILES_IN_AN_IMPORT || (stored == 0 && !imports.borrow().contains(&name)),
            "{name} has {stored}"
        );
    }
    let queue = cluster.sh("root", "squeue -ho %j");
    assert_eq!(
        queue.lines().collect::<BTreeSet<_>>().len(),
        queue.lines().count(),
        "a job went out twice"
    );
    for (name, id) in submits.take().iter().zip(ids.take()) {
        assert_eq!(
            alice.get(&format!("{JOBS}/{}/script", id.as_str().unwrap())).await.json()["script"],
            script(name)
        );
    }
}
