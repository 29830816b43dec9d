//! Who makes a change, and how the audit log names them.

use hpc_portal_api_types::people::Person;
use sqlx::{Any, Executor};

use super::store::{self, NewEntry};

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

    /// Adds an entry to the audit log. Where possible, call it in the transaction of the change.
    pub async fn record(
        self,
        db: impl Executor<'_, Database = Any>,
        action: &str,
        subject: &str,
        detail: &str,
    ) -> sqlx::Result<()> {
        let actor = self.name_in_log();
        let entry =
            NewEntry { person_id: self.person_id(), actor: &actor, action, subject, detail };

        store::insert(db, entry).await
    }

    fn person_id(self) -> Option<&'a str> {
        match self {
            Self::Person(person) => Some(&person.id),
            Self::Command(_) => None,
        }
    }

    fn name_in_log(self) -> String {
        match self {
            // People choose their own names.
            Self::Person(Person { name, unix_name: Some(account), .. }) if account != name => {
                format!("{name} ({account})")
            }
            Self::Person(person) => person.name.clone(),
            Self::Command(name) => format!("hpc-portal {name}"),
        }
    }
}

impl<'a> From<&'a Person> for Actor<'a> {
    fn from(person: &'a Person) -> Self {
        Self::Person(person)
    }
}
