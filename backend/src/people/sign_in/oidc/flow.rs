//! The two halves of a sign-in: before the browser visits the provider, and after.

use hpc_portal_api_types::{error::ErrorCode, people::Person};
use serde::Deserialize;
use sqlx::AnyPool;

use super::{
    attempt::Attempt,
    provider::{Provider, VerifiedIdentity},
};
use crate::{failure::Failure, identity::people};

/// The query with which the provider sends a browser back.
#[derive(Deserialize)]
pub struct CallbackQuery {
    #[serde(default)]
    pub state: String,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

/// A sign-in that the provider has vouched for.
pub struct SignIn {
    pub person: Person,
    pub id_token: String,
    /// What the next page is to tell the person.
    pub message: Option<String>,
}

/// The provider's address to send the browser to.
pub async fn begin(provider: &Provider, attempt: &Attempt) -> Result<String, Failure> {
    provider.authorization_url(attempt).await.map_err(|cause| {
        tracing::error!("the OpenID provider cannot be used: {cause:#}");

        let message = "The sign-in service is not working. \
                       You can still read about the systems; try again in a few minutes.";
        Failure::new(ErrorCode::ProviderUnavailable, message)
    })
}

/// Verifies the provider's answer, and saves the person whom it names.
pub async fn finish(
    db: &AnyPool,
    provider: &Provider,
    attempt: &Attempt,
    query: CallbackQuery,
) -> Result<SignIn, Failure> {
    let Some(code) = query.code else {
        let reason = query.error_description.or(query.error);
        let reason = reason.as_deref().unwrap_or("it gave no reason");

        let message = format!("The sign-in service did not sign you in: {reason}");
        return Err(Failure::new(ErrorCode::SignInRefused, message));
    };

    let verified = provider.identify(code, attempt).await.map_err(|cause| {
        tracing::warn!("a sign-in failed: {cause:#}");

        let message = "The sign-in service's answer could not be verified. \
                       Sign in again; if this repeats, tell your centre.";
        Failure::new(ErrorCode::SignInRefused, message)
    })?;

    Ok(save_person(db, verified).await?)
}

async fn save_person(db: &AnyPool, verified: VerifiedIdentity) -> sqlx::Result<SignIn> {
    let VerifiedIdentity { mut identity, id_token, is_partial, groups_fault } = verified;

    let before = people::by_identity(db, &identity).await?;
    if is_partial && identity.email.is_none() {
        identity.email = before.as_ref().and_then(|person| person.email.clone());
    }

    let person = people::save(db, &identity).await?;
    people::set_groups_fault(db, &person, groups_fault).await?;

    let mut message = None;
    if let Some(fault) = groups_fault {
        tracing::warn!(person.id, "signed in with no staff role: {fault}");
        message = before.and_then(|before| demotion_message(&before, &person));
    }

    Ok(SignIn { person, id_token, message })
}

/// The message for someone whose groups could not be read, if that has cost them a role.
fn demotion_message(before: &Person, after: &Person) -> Option<String> {
    if before.role <= after.role {
        return None;
    }

    Some(format!(
        "You are signed in without your {} role, because your groups could not be read. \
         Your account page says more.",
        before.role
    ))
}
