//! Revoking tokens: one's own, and as an admin anyone's. Each function returns the token's name.

use hpc_portal_api_types::people::Person;
use sqlx::AnyPool;

use super::store::feed_tokens;
use crate::{
    audit::Actor,
    failure::Failure,
    identity::tokens::{self, publishing},
};

pub async fn revoke_own_token(db: &AnyPool, person: &Person, id: &str) -> Result<String, Failure> {
    let token = tokens::store::by_id(db, id).await?;
    let Some(token) = token.filter(|token| token.holder.id == person.id) else {
        let message = "You have no such token. It may have been revoked already.";
        return Err(Failure::not_found(message));
    };

    tokens::store::revoke(db, person, &token).await?;
    Ok(token.name)
}

/// Revokes any person's token, or a publishing token.
pub async fn revoke_api_token(db: &AnyPool, admin: &Person, id: &str) -> Result<String, Failure> {
    if let Some(token) = tokens::store::by_id(db, id).await? {
        tokens::store::revoke(db, admin, &token).await?;
        return Ok(token.name);
    }

    publishing::revoke(db, admin, id).await?.ok_or_else(already_revoked)
}

pub async fn revoke_feed_token(db: &AnyPool, admin: &Person, id: &str) -> Result<String, Failure> {
    let mut transaction = db.begin().await?;
    let name = feed_tokens::delete(&mut transaction, id).await?.ok_or_else(already_revoked)?;

    Actor::from(admin).record(&mut *transaction, "revoked the feed token", &name, "").await?;
    transaction.commit().await?;

    Ok(name)
}

fn already_revoked() -> Failure {
    Failure::conflict("This token has been revoked already.")
}
