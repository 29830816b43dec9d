//! A full disk, a lost database, and one from a later release.

use std::{fs, io};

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
    let mut command =
        portal.command_under(&["unshare", "-rm", "sh", "-ec", onto_a_small_disk], &["serve"]);
    command.env("HPC_PORTAL__DATABASE__URL", "sqlite:disk/portal.db");
    portal.serve(command).await;
    let filler = format!("/proc/{}/cwd/disk/filler", portal.server().id().unwrap());
    let error = io::copy(&mut io::repeat(1), &mut fs::File::create(&filler).unwrap()).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::StorageFull);

    let long = "many words ".repeat(50_000);
    let page = json!({ "record": { "title": "Long", "body": long }, "publish": true });
    admin
        .put_json(PAGE, &page)
        .await
        .refused(503, "database_unavailable")
        .has("is full, so this was not saved");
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
    is_down(&portal).await;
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
    let writes =
        futures_util::future::join_all((0..20).map(|_| admin.try_to_write("page", "text")));
    let reads = async {
        // By then the writers have every connection that is to be had.
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        portal.visitor().get("/docs").await.expect(200);
        reader.get("/docs").await.expect(200).has("alice");
    };
    let (statuses, ()) = tokio::join!(writes, reads);
    assert!(statuses.iter().all(|it| *it == Some(503)), "{statuses:?}");
}

async fn is_down(portal: &Portal) {
    // A connection that is held goes on reading a deleted file for a second.
    let refusal =
        async || Some(portal.visitor().get("/docs/kept").await).filter(|it| it.status != 200);
    eventually("a refusal", refusal).await.expect(503).has("database is not working");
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
    let written = old.run(&["backup", &backup]).unwrap();

    execute(&postgres.url, "CREATE DATABASE moved".into()).await;
    let mut new = Portal::with_database(Some(&postgres.url.replace("/postgres?", "/moved?")), "");
    new.run(&["restore", &backup]).unwrap();
    assert_eq!(
        new.run(&["backup", &format!("{backup}2")]).unwrap().replace("backup2", "backup"),
        written
    );
    new.restart().await;
    for path in [
        PAGE,
        "/api/v1/systems",
        "/api/v1/systems/tribe/benchmarks",
        "/api/v1/people",
        "/api/v1/audit",
    ] {
        assert_eq!(
            admin.at(&new.url).get(path).await.expect(200).json(),
            admin.get(path).await.json()
        );
    }

    execute(&postgres.url, "ALTER DATABASE moved ALLOW_CONNECTIONS false".into()).await;
    execute(&postgres.url, "SELECT pg_terminate_backend(pid, 10000)::text FROM pg_stat_activity WHERE datname = 'moved'".into()).await;
    is_down(&new).await;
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
    fs::copy(writer.path("old"), portal.path("portal.db")).unwrap();
    portal.sql("UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1").await;
    let before = fs::read(portal.path("portal.db")).unwrap();
    let old = writer.path("old");
    for command in [
        &["serve"][..],
        &["import", EXAMPLE_SITE],
        &["backup", "new"],
        &["restore", "--replace", old.to_str().unwrap()],
    ] {
        assert_has(&portal.run(command).unwrap_err(), "from a newer hpc-portal");
    }
    assert!(fs::read(portal.path("portal.db")).unwrap() == before);
    assert_has(
        &writer
            .run(&["restore", "--replace", portal.path("portal.db").to_str().unwrap()])
            .unwrap_err(),
        "from a newer",
    );
}
