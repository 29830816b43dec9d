//! The account page, where people make and revoke personal API tokens.

pub mod store;

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;

use super::{Person, Viewer};
use crate::{
    app::App,
    web::{AppError, Shell, VerifiedForm, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/account", get(show).post(create))
        .route("/account/tokens/{id}/revoke", post(revoke))
}

#[derive(Deserialize)]
struct NewToken {
    name: String,
    days: String,
}

#[derive(Template)]
#[template(path = "auth/account.html")]
struct Account {
    shell: Shell,
    person: Person,
    tokens: Vec<store::Token>,
    max_days: u32,
    form: NewToken,
    error: Option<String>,
    /// Shown this once.
    created: Option<String>,
}

impl Account {
    async fn load(shell: Shell, person: Person) -> Result<Self, AppError> {
        let max_days = shell.app.config.auth.token_max_days.get();
        let tokens = store::list(&shell.app.db, &person).await?;
        let form = NewToken { name: String::new(), days: max_days.min(30).to_string() };
        Ok(Self { shell, person, tokens, max_days, form, error: None, created: None })
    }
}

async fn show(shell: Shell, viewer: Viewer) -> Result<Response, AppError> {
    Ok(page(&Account::load(shell, viewer.person).await?))
}

async fn create(
    State(app): State<App>,
    shell: Shell,
    VerifiedForm(viewer, form): VerifiedForm<NewToken>,
) -> Result<Response, AppError> {
    let (name, max_days) = (form.name.trim(), app.config.auth.token_max_days.get());
    let error = match form.days.trim().parse() {
        _ if name.is_empty() || name.chars().count() > 100 || name.contains(char::is_control) => {
            "Give the token a name: one line of at most 100 characters.".to_owned()
        }
        Ok(days) if (1..=max_days).contains(&days) => {
            let created = Some(store::create(&app.db, &viewer.person, name, days).await?);
            return Ok(page(&Account { created, ..Account::load(shell, viewer.person).await? }));
        }
        _ => format!("A token can last from 1 to {max_days} days."),
    };
    let account =
        Account { form, error: Some(error), ..Account::load(shell, viewer.person).await? };
    Ok((StatusCode::UNPROCESSABLE_ENTITY, page(&account)).into_response())
}

async fn revoke(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Redirect, AppError> {
    if id.contains('\0') || !store::revoke(&app.db, &viewer.person, &id).await? {
        return Err(AppError::not_found(
            "You have no such token. It may have been revoked already.",
        ));
    }
    Ok(Redirect::to("/account"))
}
