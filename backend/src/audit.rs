//! Who published, submitted, cancelled and changed what.

use std::collections::BTreeSet;

use hpc_portal_api_types::people::Person;
use hpc_portal_base::{clock, secret};
use sqlx::{Any, Executor};

#[derive(Clone, Copy)]
pub enum Actor<'a> {
    Person(&'a Person),
    /// A command on the portal's host, by its name.
    Command(&'a str),
}

impl<'a> Actor<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Person(person) => &person.name,
            Self::Command(name) => name,
        }
    }

    /// Where it can be, call it in the transaction of the change.
    pub async fn did(
        self,
        db: impl Executor<'_, Database = Any>,
        action: &str,
        subject: &str,
        detail: &str,
    ) -> sqlx::Result<()> {
        let (person_id, actor) = match self {
            // People choose their own names.
            Self::Person(Person { id, name, unix_name: Some(account), .. }) if account != name => {
                (Some(id), format!("{name} ({account})"))
            }
            Self::Person(person) => (Some(&person.id), person.name.clone()),
            Self::Command(name) => (None, format!("hpc-portal {name}")),
        };
        let query = sqlx::query(
            "INSERT INTO audit (id, microseconds, person_id, actor, action, subject, detail) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let query =
            query.bind(secret::id()).bind(clock::now_in_microseconds()).bind(person_id.cloned());
        // PostgreSQL stores no NUL.
        [&actor, action, subject, detail]
            .into_iter()
            .fold(query, |query, text| query.bind(text.replace('\0', "")))
            .execute(db)
            .await
            .map(drop)
    }
}

/// All that an action was done to, as far back as the log is kept.
pub async fn subjects_of(
    db: impl Executor<'_, Database = Any>,
    action: &str,
) -> sqlx::Result<BTreeSet<String>> {
    let subjects: Vec<String> =
        sqlx::query_scalar("SELECT DISTINCT subject FROM audit WHERE action = $1")
            .bind(action)
            .fetch_all(db)
            .await?;
    Ok(subjects.into_iter().collect())
}

impl<'a> From<&'a Person> for Actor<'a> {
    fn from(person: &'a Person) -> Self {
        Self::Person(person)
    }
}
