//! What follows a system to its new address.

mod mentions;
mod tables;

use super::addresses::refusal;
use crate::{
    app::App,
    content::{records::Kind, store::Change},
    failure::Failure,
};

pub async fn take_along(
    app: &App,
    change: &mut Change<'_>,
    old: &str,
    new: &str,
) -> Result<(), Failure> {
    if !change.history(Kind::Software, old).await?.is_empty() {
        if !change.history(Kind::Software, new).await?.is_empty() {
            return Err(refusal(format!("{new} has a software catalogue too. Delete one of them")));
        }
        change.rename(Kind::Software, old, new).await?;
    }

    tables::rename(change.connection(), old, new).await?;
    Ok(mentions::rename(change, &app.config.url(""), old, new).await?)
}
