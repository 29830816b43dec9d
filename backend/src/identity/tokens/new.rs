//! What the forms for every kind of token have in common.

use std::collections::BTreeMap;

use hpc_portal_base::{clock, clock::DAY, config::Auth, secret};
use hpc_portal_shared::timestamp::Timestamp;

use crate::failure::Failure;

const MAX_NAME_CHARACTERS: usize = 100;

pub struct NewToken {
    pub id: String,
    pub name: String,
    pub expires_at: Timestamp,
}

impl NewToken {
    pub fn new(settings: &Auth, name: &str, days: u32) -> Result<Self, Failure> {
        let name = checked_name(name)?.to_owned();

        let max_days = settings.token_max_days.get();
        if !(1..=max_days).contains(&days) {
            let message = format!("A token can last from 1 to {max_days} days.");
            return Err(Failure::invalid(message).at("days"));
        }

        let expires_at = clock::now().plus(i64::from(days) * DAY);
        Ok(Self { id: secret::id(), name, expires_at })
    }

    pub fn from_form(settings: &Auth, fields: &BTreeMap<String, String>) -> Result<Self, Failure> {
        let field = |name: &str| fields.get(name).map_or("", |value| value.trim());
        let days = field("days").parse().unwrap_or(0);
        let token = Self::new(settings, field("name"), days)?;

        let id = id_from_form(field("key"), &token.name);
        Ok(Self { id, ..token })
    }
}

pub fn checked_name(name: &str) -> Result<&str, Failure> {
    let name = name.trim();
    let is_too_long = name.chars().count() > MAX_NAME_CHARACTERS;

    if name.is_empty() || is_too_long || name.contains(char::is_control) {
        let message =
            format!("Give the token a name: one line of at most {MAX_NAME_CHARACTERS} characters.");
        return Err(Failure::invalid(message).at("name"));
    }
    Ok(name)
}

/// The id for a new token. Each showing of a form has its own `key`, so a reload comes to the same
/// id and makes no second token.
pub fn id_from_form(key: &str, name: &str) -> String {
    if key.is_empty() { secret::id() } else { secret::hash(format!("{key} {name}")) }
}

/// Turns the error of a token's `INSERT` into a failure, which says so if the form was sent twice.
pub fn refuse_repeat(cause: sqlx::Error) -> Failure {
    let is_repeat = cause.as_database_error().is_some_and(|error| error.is_unique_violation());
    if !is_repeat {
        return cause.into();
    }

    let message = "This token has been made already, and is not shown again. If you did not copy it, revoke it and make another.";
    Failure::conflict(message).at("name")
}
