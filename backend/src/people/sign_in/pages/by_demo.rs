//! The page that signs in as one of the demo's accounts.

use askama::Template;
use axum::{
    Form,
    extract::{Path, State},
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};
use hpc_portal_base::{clock::DAY, secret};
use serde::Deserialize;

use super::session::login_cookie;
use crate::{
    app::{App, Demo},
    identity::Viewer,
    people::sign_in::{demo, logins, next::Next},
    web::{AppError, Shell, cookies, page},
};

/// Holds the demo's secret, so that a browser needs the link only once.
const DEMO_COOKIE: &str = "demo";
const DEMO_COOKIE_SECONDS: i64 = 7 * DAY;

#[derive(Template)]
#[template(path = "demo/accounts.html")]
struct AccountsPage<'a> {
    shell: Shell,
    /// The demo's secret, once this browser has shown that it has the link.
    secret: Option<&'a str>,
    next: &'a str,
}

/// Answers the link that the demo prints when it starts.
pub async fn open_link(
    State(app): State<App>,
    shell: Shell,
    Path(offered): Path<String>,
) -> Result<Response, AppError> {
    let secret = demo::admit(&app, &offered)?.secret.as_str();

    let cookie = cookies::set(&app.config, DEMO_COOKIE, secret, DEMO_COOKIE_SECONDS);
    let accounts = page(&AccountsPage { shell, secret: Some(secret), next: "/" });
    Ok((cookie, accounts).into_response())
}

/// The page behind "Sign in". It offers the accounts to a browser that has opened the link before.
pub fn accounts_page(demo: &Demo, shell: Shell, headers: &HeaderMap, next: &Next) -> Response {
    let offered = cookies::get(&shell.app.config, headers, DEMO_COOKIE);
    let has_link = offered.is_some_and(|offered| secret::equal(&demo.secret, &offered));

    let secret = has_link.then_some(demo.secret.as_str());
    page(&AccountsPage { shell, secret, next: next.path() })
}

#[derive(Deserialize)]
pub struct AccountForm {
    account: String,
    #[serde(flatten)]
    next: Next,
}

pub async fn sign_in(
    State(app): State<App>,
    previous: Option<Viewer>,
    Path(offered): Path<String>,
    Form(form): Form<AccountForm>,
) -> Result<Response, AppError> {
    demo::admit(&app, &offered)?;

    let person = demo::person_named(&app.db, &form.account).await?;
    let ticket = logins::start(&app, previous, &person, None).await?;

    Ok((login_cookie(&app, &ticket), Redirect::to(form.next.path())).into_response())
}
