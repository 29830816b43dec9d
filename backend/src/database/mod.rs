//! One pool type for SQLite and PostgreSQL. Queries keep to the SQL that both share.

pub mod backup;
mod cached_connection;
mod sqlite;

use std::{str::FromStr, time::Duration};

use anyhow::{Context, Result, ensure};
pub use cached_connection::CachedConnection;
use hpc_portal_base::config::Database;
use sqlx::{
    AnyPool, Row,
    any::{AnyPoolOptions, AnyRow},
    migrate::Migrator,
};

static MIGRATIONS: Migrator = sqlx_macros::migrate!("../migrations");

/// Makes it if need be, and brings it up to date.
pub async fn open(database: &Database) -> Result<AnyPool> {
    if let Database::Sqlite(path) = database {
        sqlite::create(path)?;
    }
    let pool = connect(database).await?;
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

/// Changes nothing.
pub async fn connect(database: &Database) -> Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let options = AnyPoolOptions::new().acquire_timeout(Duration::from_secs(10));
    match database {
        Database::Postgres(url) => options
            .connect(url.expose())
            .await
            .context("database.url: cannot connect to PostgreSQL"),
        Database::Sqlite(path) => sqlite::connect(options, path).await,
    }
}

pub fn newest_version() -> i64 {
    MIGRATIONS.iter().map(|it| it.version).max().unwrap_or_default()
}

/// The last migration that it has had, or 0. One that this release does not know is an error.
pub async fn version(db: &AnyPool) -> Result<i64> {
    let version = match sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM _sqlx_migrations")
        .fetch_one(db)
        .await
    {
        Err(sqlx::Error::Database(cause))
            if cause.code().is_some_and(|code| code == "42P01")
                || cause.message().starts_with("no such table") =>
        {
            0
        }
        version => version.context("cannot read the database")?,
    };
    ensure!(
        version <= newest_version(),
        "the database is from a newer hpc-portal, and was left as it is; run that version"
    );
    Ok(version)
}

/// By SQLite's code and PostgreSQL's.
pub fn is_full(error: &sqlx::Error) -> bool {
    error
        .as_database_error()
        .and_then(|it| it.code())
        .is_some_and(|code| matches!(&*code, "13" | "53100"))
}

/// For a JSON column. JSON escapes NUL, which PostgreSQL's text cannot hold.
pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> sqlx::Result<T> {
    serde_json::from_str(text).map_err(|cause| sqlx::Error::Decode(cause.into()))
}

/// `($1, $2), ($3, $4)`.
pub fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row: usize| {
        let cells: Vec<String> =
            (1..=columns).map(|it| format!("${}", row * columns + it)).collect();
        format!("({})", cells.join(", "))
    };
    (0..rows).map(row).collect::<Vec<String>>().join(", ")
}

/// A pattern for `LIKE … ESCAPE '\'`.
pub fn containing(text: &str) -> String {
    format!(
        "%{}%",
        text.trim().replace('\0', "").replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_")
    )
}

/// Reads a column that holds 0 or 1, because the two databases share no boolean type.
pub fn flag(row: &AnyRow, column: &str) -> sqlx::Result<bool> {
    let number: i64 = row.try_get(column)?;
    Ok(number != 0)
}

/// Reads a text column as the type that it spells.
pub fn parsed<T>(row: &AnyRow, column: &str) -> sqlx::Result<T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    let text: String = row.try_get(column)?;
    text.parse().map_err(|cause| sqlx::Error::Decode(Box::new(cause)))
}
