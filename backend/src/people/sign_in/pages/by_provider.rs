//! Sending a browser to the OpenID provider, and taking it back.

use axum::{
    extract::{Query, State},
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};
use hpc_portal_base::secret;

use super::session::login_cookie;
use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    people::sign_in::{
        logins,
        next::Next,
        oidc::{self, Attempt, CallbackQuery, Provider},
    },
    web::{self, AppError, cookies},
};

const ATTEMPT_SECONDS: i64 = 600;

/// The name of an attempt's cookie. Each has its own, so that several tabs can sign in at once.
fn cookie_name(state: &str) -> String {
    format!("attempt_{}", &secret::hash(state)[..8])
}

pub async fn redirect(app: &App, provider: &Provider, next: Next) -> Result<Response, AppError> {
    let attempt = Attempt::new(next);
    let url = oidc::begin(provider, &attempt).await?;

    let name = cookie_name(&attempt.state);
    let cookie = cookies::set(&app.config, &name, &attempt.encode()?, ATTEMPT_SECONDS);
    Ok((cookie, Redirect::to(&url)).into_response())
}

pub async fn callback(
    State(app): State<App>,
    previous: Option<Viewer>,
    headers: HeaderMap,
    Query(query): Query<CallbackQuery>,
) -> Result<Response, AppError> {
    let Some(provider) = app.features.find::<Provider>() else {
        return Err(Failure::not_found("This portal has no sign-in service.").into());
    };

    let attempt_cookie = cookie_name(&query.state);
    let encoded = cookies::get(&app.config, &headers, &attempt_cookie);
    let attempt = Attempt::resume(encoded.as_deref(), &query.state)?;

    let sign_in = oidc::finish(&app.db, provider, &attempt, query).await?;
    let ticket = logins::start(&app, previous, &sign_in.person, Some(&sign_in.id_token)).await?;

    let next_path = attempt.next.path();
    let onward = match sign_in.message {
        Some(message) => web::done(next_path, message).into_response(),
        None => Redirect::to(next_path).into_response(),
    };

    let cleared_attempt = cookies::clear(&app.config, &attempt_cookie);
    Ok((login_cookie(&app, &ticket), cleared_attempt, onward).into_response())
}
