//! The page of a one-time sign-in link.

use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect, Response},
};
use hpc_portal_api_types::people::Person;

use super::session::login_cookie;
use crate::{
    app::App,
    identity::Viewer,
    people::sign_in::{links, logins},
    web::{AppError, Shell, page},
};

#[derive(Template)]
#[template(path = "auth/link.html")]
struct LinkPage {
    shell: Shell,
    person: Person,
}

/// Asks before the link is used up, because mail and chat programs open links to preview them.
pub async fn confirm(
    State(app): State<App>,
    shell: Shell,
    Path(secret): Path<String>,
) -> Result<Response, AppError> {
    let person = links::holder(&app.db, &secret).await?;
    Ok(page(&LinkPage { shell, person }))
}

pub async fn redeem(
    State(app): State<App>,
    previous: Option<Viewer>,
    Path(secret): Path<String>,
) -> Result<Response, AppError> {
    let person = links::redeem(&app.db, &secret).await?;
    let ticket = logins::start(&app, previous, &person, None).await?;

    Ok((login_cookie(&app, &ticket), Redirect::to("/")).into_response())
}
