//! One pool type for SQLite and PostgreSQL. Queries keep to the SQL that both share.

use std::{fs::OpenOptions, os::unix::fs::OpenOptionsExt, time::Duration};

use anyhow::{Context, Result, anyhow};
use sqlx::{AnyPool, any::AnyPoolOptions, migrate::MigrateError};
use url::Url;

use crate::config::Database;

pub async fn open(database: &Database) -> Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let options = AnyPoolOptions::new().acquire_timeout(Duration::from_secs(10));
    let pool = match database {
        Database::Postgres(url) => options
            .connect(url.expose())
            .await
            .context("database.url: cannot connect to PostgreSQL")?,
        Database::Sqlite(path) => {
            let failure = || format!("database.url: cannot open {}", path.display());
            if !path.exists() {
                OpenOptions::new()
                    .append(true)
                    .create(true)
                    .mode(0o600)
                    .open(path)
                    .with_context(failure)?;
            }
            let file = Url::from_file_path(path).map_err(|()| anyhow!(failure()))?;
            // A file has no connection to lose.
            let pool = options
                .test_before_acquire(false)
                .connect(&format!("sqlite://{}", file.path()))
                .await
                .with_context(failure)?;
            // Readers then never wait for a writer. The file remembers the mode.
            sqlx::query("PRAGMA journal_mode = WAL").execute(&pool).await.with_context(failure)?;
            pool
        }
    };
    match sqlx::migrate!("../migrations").run(&pool).await {
        Ok(()) => Ok(pool),
        Err(MigrateError::VersionMissing(_)) => {
            Err(anyhow!("the database is from a newer hpc-portal; run that version"))
        }
        Err(error) => Err(error).context("cannot bring the database up to date"),
    }
}

/// For a JSON column. JSON escapes NUL, which PostgreSQL's text cannot hold.
pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> sqlx::Result<T> {
    serde_json::from_str(text).map_err(|cause| sqlx::Error::Decode(cause.into()))
}
