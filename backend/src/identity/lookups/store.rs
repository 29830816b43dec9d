//! The query that finds sign-ins by their secrets.

use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use sqlx::{FromRow, Row, any::AnyRow};

use crate::{database::SharedReads, identity::people::PersonRow};

pub struct Login {
    pub person: Person,
    pub secret_hash: String,
    pub csrf_token: String,
    pub unread_notices: i64,
    /// The content's generation, which is read here to save the request a second query.
    pub content_generation: i64,
}

impl FromRow<'_, AnyRow> for Login {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            person: PersonRow::from_row(row)?.into(),
            secret_hash: row.try_get("secret_hash")?,
            csrf_token: row.try_get("csrf_token")?,
            unread_notices: row.try_get("unread_notices")?,
            content_generation: row.try_get("content_generation")?,
        })
    }
}

/// Finds the sign-in that has this hash, unless it has expired or its person is disabled.
pub async fn find(reads: &SharedReads, secret_hash: &str) -> sqlx::Result<Option<Login>> {
    let statement = "WITH wanted (reader, hash, moment) AS ($READS)
         SELECT people.id, name, email, role, is_reviewer, unix_name, secret_hash, csrf_token,
             (SELECT counter FROM content_generation) AS content_generation,
             (SELECT COUNT(*) FROM notices WHERE notices.person_id = people.id AND unread = 1)
                 AS unread_notices,
             reader
         FROM wanted CROSS JOIN logins JOIN people ON people.id = logins.person_id
         WHERE secret_hash = hash AND expires_at > moment AND is_disabled = 0";

    Ok(reads.fetch_all(statement, vec![secret_hash.into(), clock::now().into()]).await?.pop())
}
