//! What each release stored, was set to and promised. See `tests/releases`.

mod contract;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::support::portal::{Portal, connect};

fn releases() -> Vec<PathBuf> {
    let all = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases")).unwrap();
    let all: Vec<PathBuf> = all.map(|it| it.unwrap().path()).collect();
    assert!(!all.is_empty());
    all
}

fn json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// `now` may have gained fields.
fn assert_kept(then: &Value, now: &Value, place: &str) {
    match then {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, it)| assert_kept(it, &now[name], &format!("{place}.{name}"))),
        Value::Array(items) => {
            assert_eq!(Some(items.len()), now.as_array().map(Vec::len), "{place}");
            items.iter().enumerate().for_each(|(index, it)| assert_kept(it, &now[index], place));
        }
        Value::Number(number) => assert_eq!(number.as_f64(), now.as_f64(), "{place}"),
        _ => assert_eq!(then, now, "{place}"),
    }
}

#[tokio::test]
async fn every_released_database_opens_whole() {
    for release in releases() {
        let mut portal = Portal::new("retention.audit_days = 99999").await;
        fs::copy(release.join("portal.db"), portal.path("old.db")).unwrap();
        match portal.database.starts_with("sqlite") {
            true => drop(fs::copy(portal.path("old.db"), portal.path("portal.db")).unwrap()),
            false => drop(portal.run(&["restore", "old.db"]).unwrap()),
        }
        portal.run(&["export", "site"]).unwrap();
        let old =
            Portal::with_database(Some(&format!("sqlite:{}", portal.path("old.db").display())), "");
        let tables = sqlx::query_scalar(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> '_sqlx_migrations'",
        );
        let tables: Vec<String> =
            tables.fetch_all(&mut connect(&old.database).await).await.unwrap();
        for table in tables {
            assert_eq!(portal.count(&table).await, old.count(&table).await, "{table}");
        }

        portal.restart().await;
        let admin = portal.sign_in("admin").await;
        for (path, then) in json(&release.join("answers.json")).as_object().unwrap() {
            assert_kept(then, &admin.get(path).await.expect(200).json(), path);
        }
    }
}

#[tokio::test]
async fn every_released_settings_file_is_read() {
    for release in releases() {
        let portal = Portal::with_database(None, "");
        fs::copy(release.join("portal.toml"), portal.path("portal.toml")).unwrap();
        for file in ["metrics-token", "oidc-secret", "logo.svg"] {
            fs::write(portal.path(file), "<svg xmlns='http://www.w3.org/2000/svg'/>").unwrap();
        }
        assert!(
            portal.run(&["login-link", "admin"]).unwrap().starts_with("https://hpc.example.org/")
        );
    }
}

#[test]
fn the_api_breaks_no_released_promise() {
    let now = json(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json")));
    for release in releases() {
        assert_eq!(contract::breaks(&json(&release.join("openapi.json")), &now), [""; 0]);
    }
}
