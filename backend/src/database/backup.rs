//! A backup is an SQLite file with the portal's schema, whichever database it is of. The migrations
//! that open an old database therefore also open an old backup.

use std::{fs::File, io, path::Path};

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use hpc_portal_base::config::Database;
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Row};

use super::{connect, newest_version, open, placeholders, pool::MIGRATIONS, version};

/// Writes the data of one moment to `path`, and returns the number of rows. The source is not
/// migrated, and the file appears whole or not at all.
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
    let backup = create_empty(partial.path(), version).await?;
    let tables = list_tables(&backup).await?;

    let mut from = source.begin().await?;
    let mut to = backup.begin().await?;
    if let Database::Postgres(_) = database {
        sqlx::query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            .execute(&mut *from)
            .await?;
    }
    let rows = replace_all(&tables, &mut from, &mut to).await?;
    to.commit().await?;

    backup.close().await;
    partial.persist_noclobber(path)?;
    File::open(dir)?.sync_all()?;
    Ok(rows)
}

/// Puts the backup's data into the database, and returns the number of rows. It is one
/// transaction, so a failure leaves the database as it was.
pub async fn restore(database: &Database, path: &Path, may_replace: bool) -> Result<u64> {
    let dir = tempfile::tempdir()?;
    let backup = open_copy(path, dir.path()).await.with_context(|| path.display().to_string())?;

    // Names go into statements, so they are not taken from a file that could be anyone's.
    let schema = tempfile::NamedTempFile::new_in(&dir)?;
    let tables = list_tables(&create_empty(schema.path(), newest_version()).await?).await?;

    let mut to = open(database).await?.begin().await?;
    let generation = next_generation(&mut to).await?;
    if !may_replace && holds_data(&mut to).await? {
        bail!("the database holds data, and was left as it is; --replace discards that data");
    }

    let rows = replace_all(&tables, &mut *backup.acquire().await?, &mut to).await?;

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

/// Makes an empty database with this version's schema.
async fn create_empty(path: &Path, version: i64) -> Result<AnyPool> {
    let file = connect(&Database::Sqlite(path.to_owned())).await?;
    MIGRATIONS.run_to(version, &file).await?;
    Ok(file)
}

/// Opens an up-to-date copy of the backup in `dir`, so that the backup itself is never changed.
async fn open_copy(path: &Path, dir: &Path) -> Result<AnyPool> {
    let copy = dir.join("backup");
    io::copy(&mut File::open(path)?, &mut File::create(&copy)?)?;
    let file = connect(&Database::Sqlite(copy)).await.context("it is not a backup")?;

    let verdict: sqlx::Result<String> =
        sqlx::query_scalar("PRAGMA integrity_check").fetch_one(&file).await;
    ensure!(verdict.is_ok_and(|verdict| verdict == "ok"), "it is not a backup, or it is damaged");
    ensure!(version(&file).await? > 0, "it is not a backup");

    MIGRATIONS.run(&file).await?;
    Ok(file)
}

async fn next_generation(db: &mut AnyConnection) -> sqlx::Result<i64> {
    sqlx::query("UPDATE content_generation SET counter = counter + 1").execute(&mut *db).await?;
    sqlx::query_scalar("SELECT counter FROM content_generation").fetch_one(db).await
}

async fn holds_data(db: &mut AnyConnection) -> sqlx::Result<bool> {
    let query = sqlx::query(
        "SELECT 1 FROM people UNION ALL SELECT 1 FROM content UNION ALL SELECT 1 FROM media
         UNION ALL SELECT 1 FROM feed_tokens UNION ALL SELECT 1 FROM benchmark_runs LIMIT 1",
    );
    Ok(query.fetch_optional(db).await?.is_some())
}

/// Lists the tables in the order in which they were made, so each follows those that it refers to.
async fn list_tables(file: &AnyPool) -> Result<Vec<Table>> {
    let names: Vec<String> = sqlx::query_scalar(
        "SELECT name FROM sqlite_master
         WHERE type = 'table' AND name NOT GLOB '_sqlx*' AND name NOT GLOB 'sqlite*' ORDER BY rowid",
    )
    .fetch_all(file)
    .await?;

    let mut tables = Vec::new();
    for name in names {
        let columns = sqlx::query_as("SELECT name, type FROM pragma_table_info($1)")
            .bind(&name)
            .fetch_all(file)
            .await?;
        tables.push(Table { name, columns });
    }
    Ok(tables)
}

/// Replaces the rows of `to` with those of `from`, and returns their number.
async fn replace_all(
    tables: &[Table],
    from: &mut AnyConnection,
    to: &mut AnyConnection,
) -> Result<u64> {
    for table in tables.iter().rev() {
        let delete = format!("DELETE FROM {}", table.name);
        sqlx::query(AssertSqlSafe(delete)).execute(&mut *to).await?;
    }

    let mut rows = 0;
    for table in tables {
        let copied = table.copy(from, to).await;
        rows += copied.with_context(|| format!("cannot copy the table {}", table.name))?;
    }
    Ok(rows)
}

struct Table {
    name: String,
    columns: Vec<Column>,
}

#[derive(sqlx_macros::FromRow)]
struct Column {
    name: String,
    #[sqlx(rename = "type")]
    sql_type: String,
}

impl Table {
    /// Copies the table's rows, and returns their number.
    async fn copy(&self, from: &mut AnyConnection, to: &mut AnyConnection) -> sqlx::Result<u64> {
        let names: Vec<&str> = self.columns.iter().map(|column| column.name.as_str()).collect();
        let names = names.join(", ");
        let values = placeholders(1, self.columns.len());
        let select = format!("SELECT {names} FROM {}", self.name);
        let insert = format!("INSERT INTO {} ({names}) VALUES {values}", self.name);

        let mut rows = sqlx::query(AssertSqlSafe(select)).fetch(from);
        let mut count = 0;

        while let Some(row) = rows.try_next().await? {
            let mut query = sqlx::query(AssertSqlSafe(insert.as_str()));
            for (index, column) in self.columns.iter().enumerate() {
                query = match column.sql_type.as_str() {
                    "BIGINT" => query.bind(row.try_get::<Option<i64>, usize>(index)?),
                    "BYTEA" => query.bind(row.try_get::<Option<Vec<u8>>, usize>(index)?),
                    _ => query.bind(row.try_get::<Option<String>, usize>(index)?),
                };
            }
            count += query.execute(&mut *to).await?.rows_affected();
        }
        Ok(count)
    }
}
