//! A full disk, a lost database, and one from a later release.

use std::{fs, io, time::Duration};

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{
    assert_has, eventually,
    portal::{EXAMPLE_SITE, Portal, connect, execute},
    postgres::Postgres,
};

const PAGE: &str = "/api/v1/content/docs/kept";

#[tokio::test]
async fn a_full_disk_is_named_and_loses_nothing() {
    let mut portal = Portal::with_database(None, "").with_example_site().await;
    let admin = portal.api("admin").await;
    admin.write("kept", "from before").await;
    portal.kill().await;

    let onto_a_small_disk =
        "mkdir disk; mount -t tmpfs -o size=16m small disk; cp portal.* disk; exec \"$0\" \"$@\"";
    let wrapper = ["unshare", "-rm", "sh", "-ec", onto_a_small_disk];
    let mut command = portal.command_under(&wrapper, &["serve"]);
    command.env("HPC_PORTAL__DATABASE__URL", "sqlite:disk/portal.db");
    portal.serve(command).await;

    let filler = format!("/proc/{}/cwd/disk/filler", portal.server().id().unwrap());
    let error = io::copy(&mut io::repeat(1), &mut fs::File::create(&filler).unwrap()).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::StorageFull);

    let long = "many words ".repeat(50_000);
    let page = json!({ "record": { "title": "Long", "body": long }, "publish": true });
    let refusal = admin.put_json(PAGE, &page).await;
    refusal.refused(503, "database_unavailable").has("is full, so this was not saved");
    portal.visitor().get("/docs/kept").await.expect(200).has("from before");

    fs::remove_file(filler).unwrap();
    assert_eq!(admin.put_json(PAGE, &page).await.expect(200).json()["revision"], 2);
}

#[tokio::test]
async fn a_deleted_file_takes_no_writes_and_a_restore_brings_it_back() {
    let portal = Portal::with_database(None, "").with_example_site().await;
    let admin = portal.api("admin").await;
    admin.write("kept", "from before").await;
    portal.run(&["backup", "backup"]).unwrap();

    for ending in ["", "-wal", "-shm"] {
        fs::remove_file(portal.path(&format!("portal.db{ending}"))).unwrap();
    }
    assert_eq!(admin.try_to_write("kept", "into nothing").await, Some(503));
    assert_database_is_down(&portal).await;

    portal.run(&["restore", "backup"]).unwrap();
    admin.get(PAGE).await.expect(200).has("from before");
    admin.write("kept", "afterwards").await;
}

#[tokio::test]
async fn pages_are_served_while_writers_wait_for_a_lock() {
    let portal = Portal::with_database(None, "").with_example_site().await;
    let admin = portal.api("admin").await;
    let reader = portal.sign_in("alice").await;
    portal.visitor().get("/docs").await.expect(200);
    reader.get("/docs").await.expect(200);

    let mut lock = connect(&portal.database).await;
    sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut lock).await.unwrap();

    let writes = join_all((0..20).map(|_| admin.try_to_write("page", "text")));

    let reads = async {
        // By then the writers have every connection that is to be had.
        tokio::time::sleep(Duration::from_secs(2)).await;
        portal.visitor().get("/docs").await.expect(200);
        reader.get("/docs").await.expect(200).has("alice");
    };
    let (statuses, ()) = tokio::join!(writes, reads);

    assert!(statuses.iter().all(|status| *status == Some(503)), "{statuses:?}");
}

async fn assert_database_is_down(portal: &Portal) {
    // A connection that is held goes on reading a deleted file for a second.
    let refusal = eventually("a refusal", async || {
        let answer = portal.visitor().get("/docs/kept").await;
        (answer.status != 200).then_some(answer)
    })
    .await;
    refusal.expect(503).has("database is not working");

    portal.visitor().get("/readyz").await.expect(503);
    portal.visitor().get("/healthz").await.expect(200);
}

#[tokio::test]
async fn a_move_to_postgresql_keeps_all_and_the_portal_outlives_its_outage() {
    let old = Portal::with_database(None, "").with_example_site().await;
    let postgres = Postgres::start();
    let admin = old.sign_in("admin").await;
    admin.api().await.write("kept", "Zürich 😀").await;
    let backup = old.path("backup").display().to_string();
    let backup_report = old.run(&["backup", &backup]).unwrap();

    execute(&postgres.url, "CREATE DATABASE moved".into()).await;
    let url = postgres.url.replace("/postgres?", "/moved?");
    let mut new = Portal::with_database(Some(&url), "");
    new.run(&["restore", &backup]).unwrap();
    let second_report = new.run(&["backup", &format!("{backup}2")]).unwrap();
    assert_eq!(second_report.replace("backup2", "backup"), backup_report);

    new.restart().await;
    for path in [
        PAGE,
        "/api/v1/systems",
        "/api/v1/systems/tribe/benchmarks",
        "/api/v1/people",
        "/api/v1/audit",
    ] {
        let moved = admin.at(&new.url).get(path).await.expect(200).json();
        assert_eq!(moved, admin.get(path).await.json());
    }

    execute(&postgres.url, "ALTER DATABASE moved ALLOW_CONNECTIONS false".into()).await;
    let disconnect = "SELECT pg_terminate_backend(pid, 10000)::text FROM pg_stat_activity WHERE datname = 'moved'";
    execute(&postgres.url, disconnect.into()).await;
    assert_database_is_down(&new).await;

    execute(&postgres.url, "ALTER DATABASE moved ALLOW_CONNECTIONS true".into()).await;
    eventually("recovery", async || {
        (new.visitor().get("/readyz").await.status == 200).then_some(())
    })
    .await;
    admin.at(&new.url).api().await.write("kept", "afterwards").await;
}

#[tokio::test]
async fn a_database_from_a_later_release_is_refused_untouched() {
    let writer = Portal::with_database(None, "");
    let portal = Portal::with_database(None, "");
    writer.run(&["import", EXAMPLE_SITE]).unwrap();

    writer.run(&["backup", "old"]).unwrap();
    let backup = writer.path("old");

    let later_database = portal.path("portal.db");
    fs::copy(&backup, &later_database).unwrap();
    portal.sql("UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1").await;
    let before = fs::read(&later_database).unwrap();

    for command in [
        &["serve"][..],
        &["import", EXAMPLE_SITE],
        &["backup", "new"],
        &["restore", "--replace", backup.to_str().unwrap()],
    ] {
        assert_has(&portal.run(command).unwrap_err(), "from a newer hpc-portal");
    }
    assert!(fs::read(&later_database).unwrap() == before);

    let restore = writer.run(&["restore", "--replace", later_database.to_str().unwrap()]);
    assert_has(&restore.unwrap_err(), "from a newer");
}
