//! The rows that name a system. Their tables are found in the schema, so a new table follows too.

use std::collections::BTreeMap;

use sqlx::{AnyConnection, AssertSqlSafe};

pub(super) async fn rename(db: &mut AnyConnection, old: &str, new: &str) -> sqlx::Result<()> {
    for (table, columns) in tables(db).await? {
        if columns.iter().any(|column| column == "system") {
            rename_in(db, &table, &columns, old, new).await?;
        }
    }

    // These hold the name as a part of something else.
    for statement in [
        "UPDATE notices SET url = REPLACE(url, '/systems/' || $1 || '/', '/systems/' || $2 || '/')
         WHERE system = $2",
        "DELETE FROM notice_wishes WHERE job LIKE $1 || '/%' AND EXISTS (
             SELECT 1 FROM notice_wishes twin WHERE twin.person_id = notice_wishes.person_id
             AND twin.job = $2 || SUBSTR(notice_wishes.job, LENGTH($1) + 1))",
        "UPDATE notice_wishes SET job = $2 || SUBSTR(job, LENGTH($1) + 1) WHERE job LIKE $1 || '/%'",
    ] {
        sqlx::query(statement).bind(old).bind(new).execute(&mut *db).await?;
    }
    Ok(())
}

/// Each with its columns.
async fn tables(db: &mut AnyConnection) -> sqlx::Result<BTreeMap<String, Vec<String>>> {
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

/// A Slurm that has its new name already has left rows under it. Of two rows for the same hour,
/// node or fault, that newer one stays.
async fn rename_in(
    db: &mut AnyConnection,
    table: &str,
    columns: &[String],
    old: &str,
    new: &str,
) -> sqlx::Result<()> {
    let update = format!("UPDATE {table} SET system = $2 WHERE system = $1");
    if run_unless_twins(db, &update, &[old, new]).await? {
        return Ok(());
    }

    if columns.iter().any(|column| column == "id") {
        // A copy would have the same id, so these go one by one.
        let select = AssertSqlSafe(format!("SELECT id FROM {table} WHERE system = $1"));
        let ids: Vec<String> = sqlx::query_scalar(select).bind(old).fetch_all(&mut *db).await?;
        let update_one = format!("{update} AND id = $3");
        for id in &ids {
            run_unless_twins(db, &update_one, &[old, new, id]).await?;
        }
    } else {
        let names = columns.join(", ");
        let values: Vec<&str> =
            columns.iter().map(|name| if name == "system" { "$2" } else { name }).collect();
        let copy = format!(
            "INSERT INTO {table} ({names}) SELECT {} FROM {table} WHERE system = $1 ON CONFLICT DO NOTHING",
            values.join(", ")
        );
        sqlx::query(AssertSqlSafe(copy)).bind(old).bind(new).execute(&mut *db).await?;
    }

    let delete = AssertSqlSafe(format!("DELETE FROM {table} WHERE system = $1"));
    sqlx::query(delete).bind(old).execute(db).await.map(drop)
}

/// `false`, with nothing changed, if a unique index forbids it.
async fn run_unless_twins(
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
