//! Connecting to the database, and bringing its schema up to date.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hpc_portal_base::config::Database;
use sqlx::{AnyPool, any::AnyPoolOptions, migrate::Migrator};

use super::sqlite;

pub(super) static MIGRATIONS: Migrator = sqlx_macros::migrate!("../migrations");

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(10);
const POSTGRES_UNDEFINED_TABLE: &str = "42P01";

/// Connects to the database, after making it if need be, and brings it up to date.
pub async fn open(database: &Database) -> Result<AnyPool> {
    if let Database::Sqlite(path) = database {
        sqlite::create(path)?;
    }

    let pool = connect(database).await?;
    // This refuses a newer release's database before anything is written to it.
    version(&pool).await?;

    if let Database::Sqlite(_) = database {
        // Readers then never wait for a writer. The file remembers the mode.
        sqlx::query("PRAGMA journal_mode = WAL")
            .execute(&pool)
            .await
            .context("database.url: cannot write to it")?;
    }

    MIGRATIONS.run(&pool).await.context("cannot bring the database up to date")?;
    Ok(pool)
}

/// Connects to the database, and changes nothing in it.
pub async fn connect(database: &Database) -> Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let options = AnyPoolOptions::new().acquire_timeout(ACQUIRE_TIMEOUT);

    match database {
        Database::Postgres(url) => options
            .connect(url.expose())
            .await
            .context("database.url: cannot connect to PostgreSQL"),
        Database::Sqlite(path) => sqlite::connect(options, path).await,
    }
}

/// The last migration that this release has.
pub fn newest_version() -> i64 {
    MIGRATIONS.iter().map(|migration| migration.version).max().unwrap_or_default()
}

/// The last migration that the database has had, or 0. One that this release does not know is an
/// error.
pub async fn version(db: &AnyPool) -> Result<i64> {
    let query = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM _sqlx_migrations");
    let version = match query.fetch_one(db).await {
        Err(error) if is_missing_table(&error) => 0,
        outcome => outcome.context("cannot read the database")?,
    };

    ensure!(
        version <= newest_version(),
        "the database is from a newer hpc-portal, and was left as it is; run that version"
    );
    Ok(version)
}

fn is_missing_table(error: &sqlx::Error) -> bool {
    let sqlx::Error::Database(cause) = error else { return false };

    cause.code().is_some_and(|code| code == POSTGRES_UNDEFINED_TABLE)
        || cause.message().starts_with("no such table")
}
