//! What each release stored, was set to and promised. See `tests/releases`.

mod contract;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::support::portal::{Portal, connect};

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases")).unwrap();
    let folders: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Asserts that `new` holds all that `old` did. It may have gained fields.
fn assert_preserved(old: &Value, new: &Value, location: &str) {
    match old {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_preserved(field, &new[name], &format!("{location}.{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(Some(items.len()), new.as_array().map(Vec::len), "{location}");
            for (index, item) in items.iter().enumerate() {
                assert_preserved(item, &new[index], location);
            }
        }
        Value::Number(number) => assert_eq!(number.as_f64(), new.as_f64(), "{location}"),
        _ => assert_eq!(old, new, "{location}"),
    }
}

async fn sqlite_tables(database: &str) -> Vec<String> {
    let query = sqlx::query_scalar(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> '_sqlx_migrations'",
    );
    query.fetch_all(&mut connect(database).await).await.unwrap()
}

#[tokio::test]
async fn every_released_database_opens_whole() {
    for release in releases() {
        let mut portal = Portal::new("retention.audit_days = 99999").await;
        let old_file = portal.path("old.db");
        fs::copy(release.join("portal.db"), &old_file).unwrap();
        if portal.database.starts_with("sqlite") {
            fs::copy(&old_file, portal.path("portal.db")).unwrap();
        } else {
            portal.run(&["restore", "old.db"]).unwrap();
        }
        portal.run(&["export", "site"]).unwrap();

        let old = Portal::with_database(Some(&format!("sqlite:{}", old_file.display())), "");
        for table in sqlite_tables(&old.database).await {
            assert_eq!(portal.count(&table).await, old.count(&table).await, "{table}");
        }

        portal.restart().await;
        let admin = portal.sign_in("admin").await;
        let old_answers = read_json(&release.join("answers.json"));
        for (path, old_answer) in old_answers.as_object().unwrap() {
            let new_answer = admin.get(path).await.expect(200).json();
            assert_preserved(old_answer, &new_answer, path);
        }
    }
}

#[tokio::test]
async fn every_released_settings_file_is_read() {
    for release in releases() {
        let portal = Portal::with_database(None, "");
        fs::copy(release.join("portal.toml"), portal.path("portal.toml")).unwrap();
        for file in ["metrics-token", "oidc-secret", "ldap-password", "logo.svg"] {
            fs::write(portal.path(file), "<svg xmlns='http://www.w3.org/2000/svg'/>").unwrap();
        }
        fs::write(portal.path("portal-ca.pem"), "-----BEGIN CERTIFICATE-----").unwrap();

        let link = portal.run(&["login-link", "admin"]).unwrap();
        assert!(link.starts_with("https://hpc.example.org/"));
    }
}

#[test]
fn the_api_breaks_no_released_promise() {
    let current =
        read_json(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json")));

    for release in releases() {
        let released = read_json(&release.join("openapi.json"));
        assert_eq!(contract::broken_calls(&released, &current), [""; 0]);
    }
}
