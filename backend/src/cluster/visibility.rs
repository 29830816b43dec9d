//! Who sees which job. Every page, call and stream asks here.

use hpc_portal_shared::job::Job;

use crate::auth::{Person, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The job is treated as if it did not exist.
    None,
    /// Its details, but not its output or its controls.
    Details,
    Owner,
}

pub fn access(person: &Person, job: &Job) -> Access {
    match person.role {
        _ if person.unix_name.as_ref() == Some(&job.user) => Access::Owner,
        Role::Admin => Access::Details,
        Role::User | Role::Editor => Access::None,
    }
}
