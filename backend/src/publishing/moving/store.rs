//! The rows that name a system. Their tables are found in the schema, so a new table follows too.

use std::collections::BTreeMap;

use hpc_portal_shared::names::SystemName;
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::content::records::Kind;

/// The statements for the columns that hold a system's name as a part of something else.
const RENAMES_WITHIN_TEXT: [&str; 3] = [
    "UPDATE notices SET url = REPLACE(url, '/systems/' || $1 || '/', '/systems/' || $2 || '/')
     WHERE system = $2",
    "DELETE FROM notice_wishes WHERE job LIKE $1 || '/%' AND EXISTS (
         SELECT 1 FROM notice_wishes twin WHERE twin.person_id = notice_wishes.person_id
         AND twin.job = $2 || SUBSTR(notice_wishes.job, LENGTH($1) + 1))",
    "UPDATE notice_wishes SET job = $2 || SUBSTR(job, LENGTH($1) + 1) WHERE job LIKE $1 || '/%'",
];

/// The slugs of the items that have the system's name anywhere in one of their revisions.
pub(super) async fn slugs_mentioning(
    db: &mut AnyConnection,
    kind: Kind,
    system: &SystemName,
) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar(
        "SELECT DISTINCT slug FROM content_revisions WHERE kind = $1 AND body LIKE $2",
    )
    .bind(kind.name())
    .bind(format!("%{system}%"))
    .fetch_all(db)
    .await
}

pub(super) async fn rename_system(
    db: &mut AnyConnection,
    old: &SystemName,
    new: &SystemName,
) -> sqlx::Result<()> {
    for (table, columns) in columns_by_table(db).await? {
        if columns.iter().any(|column| column == "system") {
            rename_in_table(db, &table, &columns, old, new).await?;
        }
    }

    for statement in RENAMES_WITHIN_TEXT {
        sqlx::query(statement).bind(old.as_str()).bind(new.as_str()).execute(&mut *db).await?;
    }
    Ok(())
}

async fn columns_by_table(db: &mut AnyConnection) -> sqlx::Result<BTreeMap<String, Vec<String>>> {
    let statement = if db.backend_name() == "SQLite" {
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    } else {
        "SELECT CAST(table_name AS TEXT), CAST(column_name AS TEXT) FROM information_schema.columns
         WHERE table_schema = current_schema()"
    };
    let rows: Vec<(String, String)> = sqlx::query_as(statement).fetch_all(db).await?;

    let mut tables: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (table, column) in rows {
        tables.entry(table).or_default().push(column);
    }
    Ok(tables)
}

/// Renames the system in one table. A Slurm that has its new name already has left rows under it.
/// Of two rows for the same hour, node or fault, that newer one stays.
async fn rename_in_table(
    db: &mut AnyConnection,
    table: &str,
    columns: &[String],
    old: &SystemName,
    new: &SystemName,
) -> sqlx::Result<()> {
    let old = old.as_str();
    let new = new.as_str();

    let update = format!("UPDATE {table} SET system = $2 WHERE system = $1");
    if execute_unless_duplicate(db, &update, &[old, new]).await? {
        return Ok(());
    }

    if columns.iter().any(|column| column == "id") {
        // A copy would have the same id, so these rows go one by one.
        let select = AssertSqlSafe(format!("SELECT id FROM {table} WHERE system = $1"));
        let ids: Vec<String> = sqlx::query_scalar(select).bind(old).fetch_all(&mut *db).await?;

        let update_one = format!("{update} AND id = $3");
        for id in &ids {
            execute_unless_duplicate(db, &update_one, &[old, new, id]).await?;
        }
    } else {
        let copy = AssertSqlSafe(copy_statement(table, columns));
        sqlx::query(copy).bind(old).bind(new).execute(&mut *db).await?;
    }

    let delete = AssertSqlSafe(format!("DELETE FROM {table} WHERE system = $1"));
    sqlx::query(delete).bind(old).execute(db).await?;
    Ok(())
}

/// The statement that copies the rows of system `$1` to system `$2`, except those that `$2` has.
fn copy_statement(table: &str, columns: &[String]) -> String {
    let names = columns.join(", ");
    let values: Vec<&str> =
        columns.iter().map(|name| if name == "system" { "$2" } else { name }).collect();

    format!(
        "INSERT INTO {table} ({names}) SELECT {} FROM {table} WHERE system = $1 ON CONFLICT DO NOTHING",
        values.join(", ")
    )
}

/// Runs a statement. Returns `false`, with nothing changed, if a unique index forbids it.
async fn execute_unless_duplicate(
    db: &mut AnyConnection,
    statement: &str,
    values: &[&str],
) -> sqlx::Result<bool> {
    // On PostgreSQL, an error would otherwise end the whole transaction.
    sqlx::query("SAVEPOINT twins").execute(&mut *db).await?;

    let mut query = sqlx::query(AssertSqlSafe(statement));
    for value in values {
        query = query.bind(*value);
    }

    let has_run = match query.execute(&mut *db).await {
        Ok(_) => true,
        Err(sqlx::Error::Database(cause)) if cause.is_unique_violation() => false,
        Err(cause) => return Err(cause),
    };

    if !has_run {
        sqlx::query("ROLLBACK TO SAVEPOINT twins").execute(&mut *db).await?;
    }
    sqlx::query("RELEASE SAVEPOINT twins").execute(db).await?;
    Ok(has_run)
}
