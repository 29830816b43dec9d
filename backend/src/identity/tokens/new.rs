//! What the forms for every kind of token have in common.

use hpc_portal_base::{clock, clock::DAY, config::Auth, secret};
use hpc_portal_shared::timestamp::Timestamp;

use crate::{failure::Failure, web::Fields};

pub struct NewToken {
    pub id: String,
    pub name: String,
    pub expires_at: Timestamp,
}

impl NewToken {
    pub fn new(settings: &Auth, name: &str, days: u32) -> Result<Self, Failure> {
        let name = checked_name(name)?.to_owned();

        let most = settings.token_max_days.get();
        if !(1..=most).contains(&days) {
            let message = format!("A token can last from 1 to {most} days.");
            return Err(Failure::invalid(message).at("days"));
        }

        Ok(Self { id: secret::id(), name, expires_at: clock::now().plus(i64::from(days) * DAY) })
    }

    pub fn from_form(settings: &Auth, fields: &Fields) -> Result<Self, Failure> {
        let field = |name: &str| fields.get(name).map_or("", |value| value.trim());
        let token = Self::new(settings, field("name"), field("days").parse().unwrap_or(0))?;

        Ok(Self { id: id_from_form(field("key"), &token.name), ..token })
    }
}

pub fn checked_name(name: &str) -> Result<&str, Failure> {
    let name = name.trim();

    if name.is_empty() || name.chars().count() > 100 || name.contains(char::is_control) {
        let message = "Give the token a name: one line of at most 100 characters.";
        return Err(Failure::invalid(message).at("name"));
    }
    Ok(name)
}

/// Each showing of a form has its own `key`, so a reload comes to the same id and makes no second token.
pub fn id_from_form(key: &str, name: &str) -> String {
    if key.is_empty() { secret::id() } else { secret::hash(format!("{key} {name}")) }
}

/// For the error of a token's `INSERT`.
pub fn refuse_repeat(cause: sqlx::Error) -> Failure {
    match &cause {
        sqlx::Error::Database(error) if error.is_unique_violation() => Failure::conflict(
            "This token has been made already, and is not shown again. If you did not copy it, revoke it and make another.",
        )
        .at("name"),
        _ => cause.into(),
    }
}
