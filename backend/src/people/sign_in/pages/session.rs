//! The cookie of a sign-in: setting it, and clearing it at a sign-out.

use askama::Template;
use axum::{
    extract::State,
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};

use crate::{
    app::App,
    identity::{Viewer, lookups},
    people::sign_in::{
        logins::{self, Ticket},
        oidc::Provider,
    },
    web::{
        AppError, Shell, VerifiedForm,
        cookies::{self, SetCookie},
        page,
    },
};

/// Leads to the ID token of the sign-in that this browser has just ended.
const SIGN_OUT_COOKIE: &str = "signed_out";

/// The header that signs a browser in.
pub fn login_cookie(app: &App, ticket: &Ticket) -> SetCookie {
    cookies::set(&app.config, lookups::COOKIE, &ticket.secret, ticket.lifetime_seconds)
}

pub async fn sign_out(
    State(app): State<App>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Response, AppError> {
    let ticket = logins::sign_out(&app.db, &viewer).await?;

    let cleared_login = cookies::clear(&app.config, lookups::COOKIE);
    let sign_out_cookie = ticket.map(|ticket| {
        cookies::set(&app.config, SIGN_OUT_COOKIE, &ticket.secret, ticket.lifetime_seconds)
    });

    Ok((cleared_login, sign_out_cookie, Redirect::to("/auth/signed-out")).into_response())
}

#[derive(Template)]
#[template(path = "auth/signed_out.html")]
struct SignedOutPage {
    shell: Shell,
    /// The address at which to sign out at the provider too.
    provider_sign_out: Option<String>,
}

pub async fn signed_out(
    State(app): State<App>,
    shell: Shell,
    viewer: Option<Viewer>,
    headers: HeaderMap,
) -> Result<Response, AppError> {
    if viewer.is_some() {
        return Ok(Redirect::to("/").into_response());
    }
    let Some(provider) = app.features.find::<Provider>() else {
        return Ok(page(&SignedOutPage { shell, provider_sign_out: None }));
    };

    let id_token = match cookies::get(&app.config, &headers, SIGN_OUT_COOKIE) {
        Some(secret) => logins::id_token_of_sign_out(&app.db, &secret).await?,
        None => None,
    };
    let provider_sign_out = provider.sign_out_url(id_token.as_deref()).await;

    Ok(page(&SignedOutPage { shell, provider_sign_out }))
}
