//! The `backup` and `restore` commands.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{assert_has, portal::Portal};

#[tokio::test]
async fn a_backup_made_during_writes_restores_to_one_moment() {
    let portal = Portal::start("").await;
    let admin = portal.api("admin").await;
    admin.write("counter", "1").await;

    let mut backup = portal.command(&["backup", "backup"]).spawn().unwrap();
    let mut counter = 1;
    while backup.try_wait().unwrap().is_none() {
        counter += 1;
        admin.write("counter", &counter.to_string()).await;
    }
    assert!(backup.wait().unwrap().success());

    let mode = fs::metadata(portal.path("backup")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_has(&portal.run(&["backup", "backup"]).unwrap_err(), "already exists");

    let mut copy = Portal::new("").await;
    copy.run(&["restore", portal.path("backup").to_str().unwrap()]).unwrap();
    copy.restart().await;

    let page = admin.at(&copy.url).get("/api/v1/content/docs/counter").await.expect(200).json();
    assert_eq!(page["record"]["body"], page["published_revision"].to_string());
    assert_eq!(page["revision"], copy.count("audit WHERE subject = 'docs/counter'").await);
    for path in ["/api/v1/systems", "/api/v1/systems/tribe/benchmarks.csv"] {
        assert_eq!(copy.visitor().get(path).await.text, admin.get(path).await.text);
    }
}

#[tokio::test]
async fn a_restore_replaces_data_only_when_told_to_and_only_from_a_whole_backup() {
    let portal = Portal::start("").await;
    let admin = portal.api("admin").await;
    admin.write("page", "the old text").await;
    portal.run(&["backup", "backup"]).unwrap();
    admin.write("page", "the new text").await;

    assert_has(&portal.run(&["restore", "backup"]).unwrap_err(), "--replace");

    let whole = fs::read(portal.path("backup")).unwrap();
    for bytes in [&whole[..whole.len() / 2], b"", b"some text"] {
        fs::write(portal.path("bad"), bytes).unwrap();
        assert_has(&portal.run(&["restore", "--replace", "bad"]).unwrap_err(), "not a backup");
    }
    portal.visitor().get("/docs/page").await.has("the new text");

    portal.run(&["restore", "--replace", "backup"]).unwrap();
    portal.visitor().get("/docs/page").await.has("the old text");
    assert!(fs::read(portal.path("backup")).unwrap() == whole);
}
