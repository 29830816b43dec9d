//! A backup is an SQLite file with the portal's schema, whichever database it is of. The migrations
//! that open an old database therefore also open an old backup.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use hpc_portal_base::config::Database;
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Row};

use super::{MIGRATIONS, connect, open, placeholders, version};

struct Table {
    name: String,
    /// Each with its type.
    columns: Vec<(String, String)>,
}

/// In the order in which they were made, so each follows those that it refers to.
async fn tables(file: &AnyPool) -> Result<Vec<Table>> {
    let names = sqlx::query_scalar(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_sqlx*' AND name NOT GLOB 'sqlite*' ORDER BY rowid",
    );
    let (names, mut tables): (Vec<String>, Vec<Table>) = (names.fetch_all(file).await?, Vec::new());
    for name in names {
        let columns = sqlx::query_as("SELECT name, type FROM pragma_table_info($1)")
            .bind(&name)
            .fetch_all(file)
            .await?;
        tables.push(Table { name, columns });
    }
    Ok(tables)
}

impl Table {
    /// Returns how many rows it has.
    async fn copy(&self, from: &mut AnyConnection, to: &mut AnyConnection) -> sqlx::Result<u64> {
        let names =
            self.columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<&str>>().join(", ");
        let places = placeholders(1, self.columns.len());
        let statement = format!("INSERT INTO {} ({names}) VALUES {places}", self.name);
        let mut rows =
            sqlx::query(AssertSqlSafe(format!("SELECT {names} FROM {}", self.name))).fetch(from);
        let mut count = 0;
        while let Some(row) = rows.try_next().await? {
            let mut insert = sqlx::query(AssertSqlSafe(statement.as_str()));
            for (index, (_, kind)) in self.columns.iter().enumerate() {
                insert = match kind.as_str() {
                    "BIGINT" => insert.bind(row.try_get::<Option<i64>, usize>(index)?),
                    "BYTEA" => insert.bind(row.try_get::<Option<Vec<u8>>, usize>(index)?),
                    _ => insert.bind(row.try_get::<Option<String>, usize>(index)?),
                };
            }
            count += insert.execute(&mut *to).await?.rows_affected();
        }
        Ok(count)
    }
}

async fn replace_all(
    tables: &[Table],
    from: &mut AnyConnection,
    to: &mut AnyConnection,
) -> Result<u64> {
    for table in tables.iter().rev() {
        sqlx::query(AssertSqlSafe(format!("DELETE FROM {}", table.name))).execute(&mut *to).await?;
    }
    let mut rows = 0;
    for table in tables {
        rows += table
            .copy(from, to)
            .await
            .with_context(|| format!("cannot copy the table {}", table.name))?;
    }
    Ok(rows)
}

/// An empty database with this version's schema.
async fn blank(path: &Path, version: i64) -> Result<AnyPool> {
    let file = connect(&Database::Sqlite(path.to_owned())).await?;
    MIGRATIONS.run_to(version, &file).await?;
    Ok(file)
}

/// The data of one moment. The source is not migrated, and the file appears whole or not at all.
pub async fn write(database: &Database, path: &Path) -> Result<u64> {
    ensure!(!path.exists(), "{} already exists, and was left as it is", path.display());
    let source = connect(database).await?;
    let dir = std::path::absolute(path)?.with_file_name("");
    let version = version(&source).await?;
    ensure!(version > 0, "database.url: it holds no portal's data");
    let partial = tempfile::Builder::new()
        .prefix(".backup-")
        .tempfile_in(&dir)
        .with_context(|| format!("cannot write in {}", dir.display()))?;
    let file = blank(partial.path(), version).await?;
    let tables = tables(&file).await?;
    let mut from = source.begin().await?;
    let mut to = file.begin().await?;
    if let Database::Postgres(_) = database {
        sqlx::query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            .execute(&mut *from)
            .await?;
    }
    let rows = replace_all(&tables, &mut from, &mut to).await?;
    to.commit().await?;
    file.close().await;
    partial.persist_noclobber(path)?;
    File::open(dir)?.sync_all()?;
    Ok(rows)
}

/// An up-to-date copy in `dir`, so that the backup itself is never changed.
async fn read(path: &Path, dir: &Path) -> Result<AnyPool> {
    let copy = dir.join("backup");
    std::io::copy(&mut File::open(path)?, &mut File::create(&copy)?)?;
    let file = connect(&Database::Sqlite(copy)).await.context("it is not a backup")?;
    let verdict =
        sqlx::query_scalar::<sqlx::Any, String>("PRAGMA integrity_check").fetch_one(&file).await;
    ensure!(verdict.is_ok_and(|verdict| verdict == "ok"), "it is not a backup, or it is damaged");
    ensure!(version(&file).await? > 0, "it is not a backup");
    MIGRATIONS.run(&file).await?;
    Ok(file)
}

/// In one transaction, so a failure leaves the database as it was.
pub async fn restore(database: &Database, path: &Path, may_replace: bool) -> Result<u64> {
    let dir = tempfile::tempdir()?;
    let file = read(path, dir.path()).await.with_context(|| path.display().to_string())?;
    // Names go into statements, so they are not taken from a file that could be anyone's.
    let schema = tempfile::NamedTempFile::new_in(&dir)?;
    let tables = tables(&blank(schema.path(), super::newest_version()).await?).await?;
    let mut to = open(database).await?.begin().await?;
    sqlx::query("UPDATE content_generation SET counter = counter + 1").execute(&mut *to).await?;
    let generation: i64 =
        sqlx::query_scalar("SELECT counter FROM content_generation").fetch_one(&mut *to).await?;
    let in_use = sqlx::query(
        "SELECT 1 FROM people UNION ALL SELECT 1 FROM content UNION ALL SELECT 1 FROM media UNION ALL SELECT 1 FROM feed_tokens UNION ALL SELECT 1 FROM benchmark_runs LIMIT 1",
    );
    if !may_replace && in_use.fetch_optional(&mut *to).await?.is_some() {
        bail!("the database holds data, and was left as it is; --replace discards that data");
    }
    let rows = replace_all(&tables, &mut *file.acquire().await?, &mut to).await?;
    // No running portal has seen this number, so each reads the content again.
    sqlx::query("UPDATE content_generation SET counter = counter + $1")
        .bind(generation)
        .execute(&mut *to)
        .await?;
    // These may have gone out since the backup.
    sqlx::query("UPDATE outbox SET may_be_sent = 1").execute(&mut *to).await?;
    to.commit().await?;
    Ok(rows)
}
