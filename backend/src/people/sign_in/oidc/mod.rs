//! Sign-in by OpenID Connect: the authorization code flow, with PKCE.

mod claims;
mod id_token;
mod provider;
mod signed;

use axum::{
    Router,
    extract::{Query, State},
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::secret;
pub use provider::Provider;
use serde::{Deserialize, Serialize};

use self::provider::Testimony;
use super::{Next, logins, logins::FromProvider};
use crate::{
    app::App,
    failure::Failure,
    identity::{Viewer, people},
    web::{AppError, cookies},
};

const CALLBACK: &str = "/auth/callback";
const ATTEMPT_SECONDS: i64 = 600;

pub fn router() -> Router<App> {
    Router::new().route(CALLBACK, get(callback))
}

/// One sign-in under way. It lives in a cookie, which ties the provider's answer to the browser that asked.
#[derive(Serialize, Deserialize)]
struct Attempt {
    state: String,
    nonce: String,
    pkce_verifier: String,
    next: Next,
}

/// Each attempt has its own cookie, so that several tabs can sign in at once.
fn cookie_name(state: &str) -> String {
    format!("attempt_{}", &secret::hash(state)[..8])
}

pub(super) async fn begin(
    app: &App,
    provider: &Provider,
    next: &Next,
) -> Result<Response, Failure> {
    let attempt = Attempt {
        state: secret::generate(),
        nonce: secret::generate(),
        pkce_verifier: secret::generate(),
        next: next.clone(),
    };
    let url = provider.authorization_url(&attempt).await.map_err(|cause| {
        tracing::error!("the OpenID provider cannot be used: {cause:#}");
        Failure::new(ErrorCode::ProviderUnavailable, "The sign-in service is not working. You can still read about the systems; try again in a few minutes.")
    })?;
    let value = BASE64_URL_SAFE_NO_PAD
        .encode(serde_json::to_vec(&attempt).map_err(|cause| Failure::internal(&cause))?);
    Ok((
        cookies::set(&app.config, &cookie_name(&attempt.state), &value, ATTEMPT_SECONDS),
        Redirect::to(&url),
    )
        .into_response())
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

async fn callback(
    State(app): State<App>,
    previous: Option<Viewer>,
    headers: HeaderMap,
    Query(answer): Query<Answer>,
) -> Result<Response, AppError> {
    let provider = app
        .features
        .find::<Provider>()
        .ok_or_else(|| Failure::not_found("This portal has no sign-in service."))?;
    let cookie = cookie_name(&answer.state);
    let attempt = cookies::get(&app.config, &headers, &cookie)
        .and_then(|value| {
            serde_json::from_slice::<Attempt>(&BASE64_URL_SAFE_NO_PAD.decode(value).ok()?).ok()
        })
        .filter(|attempt| secret::equal(&attempt.state, &answer.state))
        .ok_or_else(|| {
            Failure::bad_request(
                "This sign-in was not started in this browser, or it took too long. Sign in again.",
            )
        })?;
    let Some(code) = answer.code else {
        let why = answer
            .error_description
            .or(answer.error)
            .unwrap_or_else(|| "it gave no reason".to_owned());
        return Err(Failure::new(
            ErrorCode::SignInRefused,
            format!("The sign-in service did not sign you in: {why}"),
        )
        .into());
    };
    let testimony = provider.identify(code, &attempt).await.map_err(|cause| {
        tracing::warn!("a sign-in failed: {cause:#}");
        Failure::new(ErrorCode::SignInRefused, "The sign-in service's answer could not be verified. Sign in again; if this repeats, tell your centre.")
    })?;

    let (person, from_provider) = record(&app, testimony).await?;
    let signed_in =
        logins::start_with(&app, previous, &person, &attempt.next, from_provider).await?;
    Ok((cookies::clear(&app.config, &cookie), signed_in).into_response())
}

async fn record(app: &App, testimony: Testimony) -> sqlx::Result<(Person, FromProvider)> {
    let Testimony { mut identity, id_token, is_partial, groups_fault } = testimony;
    let before = people::by_identity(&app.db, &identity).await?;
    if is_partial && identity.email.is_none() {
        identity.email = before.as_ref().and_then(|person| person.email.clone());
    }

    let person = people::save(&app.db, &identity).await?;
    people::set_groups_fault(&app.db, &person, groups_fault).await?;
    if let Some(fault) = groups_fault {
        tracing::warn!(person.id, "signed in with no staff role: {fault}");
    }

    let demoted = before.filter(|before| groups_fault.is_some() && before.role > person.role);
    let message = demoted.map(|before| {
        format!(
            "You are signed in without your {} role, because your groups could not be read. Your account page says more.",
            before.role
        )
    });
    Ok((person, FromProvider { id_token: Some(id_token), message }))
}
