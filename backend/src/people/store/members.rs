//! People as admins see and change them.

use std::ops::Range;

use hpc_portal_api_types::people::{Member, Person};
use hpc_portal_shared::names::UserName;
use sqlx::{AnyConnection, AnyPool, FromRow, Row, any::AnyRow};

use crate::{database, identity::people::PersonRow};

/// The `FROM` and `WHERE` of the people who match the pattern `$1`.
macro_rules! from_matching {
    () => {
        r" FROM people
           WHERE LOWER(name || ' ' || COALESCE(email, '') || ' ' || COALESCE(unix_name, ''))
               LIKE LOWER($1) ESCAPE '\' "
    };
}

/// How many people have `text` in their name, address or account.
pub async fn count_matching(db: &AnyPool, text: &str) -> sqlx::Result<usize> {
    let count: i64 = sqlx::query_scalar(concat!("SELECT COUNT(*)", from_matching!()))
        .bind(database::containing(text))
        .fetch_one(db)
        .await?;

    Ok(count as usize)
}

/// A range of the people who have `text` in their name, address or account, sorted by name.
pub async fn matching(db: &AnyPool, text: &str, range: Range<usize>) -> sqlx::Result<Vec<Member>> {
    let rows = sqlx::query(concat!(
        "SELECT *",
        from_matching!(),
        "ORDER BY LOWER(name), id LIMIT $2 OFFSET $3"
    ))
    .bind(database::containing(text))
    .bind(range.len() as i64)
    .bind(range.start as i64)
    .fetch_all(db)
    .await?;

    rows.iter().map(member_from_row).collect()
}

pub async fn by_id(db: &AnyPool, id: &str) -> sqlx::Result<Option<Member>> {
    let row = sqlx::query("SELECT * FROM people WHERE id = $1")
        .bind(id.replace('\0', ""))
        .fetch_optional(db)
        .await?;

    row.as_ref().map(member_from_row).transpose()
}

fn member_from_row(row: &AnyRow) -> sqlx::Result<Member> {
    Ok(Member {
        person: PersonRow::from_row(row)?.into(),
        issuer: row.try_get("issuer")?,
        subject: row.try_get("subject")?,
        is_mapped: database::flag(row, "is_mapped")?,
        is_disabled: database::flag(row, "is_disabled")?,
        groups_fault: row.try_get("groups_fault")?,
    })
}

/// The name of someone other than `person` who has the account, and is not disabled.
pub async fn other_holder(
    db: &AnyPool,
    person: &Person,
    account: &UserName,
) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar(
        "SELECT name FROM people WHERE unix_name = $1 AND id <> $2 AND is_disabled = 0",
    )
    .bind(account.as_str())
    .bind(&person.id)
    .fetch_optional(db)
    .await
}

/// The name of an [`other_holder`] whom an admin has mapped to the account.
pub async fn other_mapped_holder(
    db: &AnyPool,
    person: &Person,
    account: &UserName,
) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar(
        "SELECT name FROM people
         WHERE unix_name = $1 AND id <> $2 AND is_disabled = 0 AND is_mapped = 1",
    )
    .bind(account.as_str())
    .bind(&person.id)
    .fetch_optional(db)
    .await
}

/// Maps the person to an account. With `None` they have none until the provider names one.
pub async fn set_account(
    db: &mut AnyConnection,
    person: &Person,
    account: Option<&UserName>,
) -> sqlx::Result<()> {
    sqlx::query("UPDATE people SET unix_name = NULLIF($1, ''), is_mapped = $2 WHERE id = $3")
        .bind(account.map_or("", UserName::as_str))
        .bind(i64::from(account.is_some()))
        .bind(&person.id)
        .execute(db)
        .await?;

    Ok(())
}

pub async fn set_disabled(
    db: &mut AnyConnection,
    person: &Person,
    is_disabled: bool,
) -> sqlx::Result<()> {
    sqlx::query("UPDATE people SET is_disabled = $1 WHERE id = $2")
        .bind(i64::from(is_disabled))
        .bind(&person.id)
        .execute(db)
        .await?;

    Ok(())
}

/// Deletes the person's sign-ins, links, tokens and subscriptions.
pub async fn end_all_access(db: &mut AnyConnection, person: &Person) -> sqlx::Result<()> {
    let statements = [
        "DELETE FROM logins WHERE person_id = $1",
        "DELETE FROM login_links WHERE person_id = $1",
        "DELETE FROM api_tokens WHERE person_id = $1",
        // For these the portal would go on acting as them.
        "DELETE FROM notice_wishes WHERE person_id = $1",
    ];

    for statement in statements {
        sqlx::query(statement).bind(&person.id).execute(&mut *db).await?;
    }

    Ok(())
}
