//! The account page, where people make and revoke their own tokens.

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::{get, post},
};
use hpc_portal_api_types::people::Person;

use crate::{
    app::App,
    failure::Failure,
    identity::{
        Viewer, people,
        tokens::{Scope, Scopes, new::NewToken, store},
    },
    web,
    web::{AppError, Done, Fields, Shell, VerifiedForm, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/account", get(show).post(create))
        .route("/account/tokens/{id}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "auth/account.html")]
struct Account {
    shell: Shell,
    person: Person,
    groups_fault: Option<String>,
    tokens: Vec<store::Token>,
    /// Those that the person has a use for.
    scopes: Vec<Scope>,
    max_days: u32,
    usual_days: u32,
    /// Shown this once.
    created: Option<String>,
}

async fn view(shell: Shell, person: Person, created: Option<String>) -> Result<Response, Failure> {
    let tokens = store::list(&shell.app.db, &person).await?;
    let groups_fault = people::groups_fault(&shell.app.db, &person).await?;
    let scopes = Scope::ALL.into_iter().filter(|scope| scope.role() <= person.role).collect();
    let max_days = shell.app.config.auth.token_max_days.get();
    let usual_days = max_days.min(30);

    Ok(page(&Account {
        shell,
        person,
        groups_fault,
        tokens,
        scopes,
        max_days,
        usual_days,
        created,
    }))
}

async fn show(shell: Shell, viewer: Viewer) -> Result<Response, AppError> {
    Ok(view(shell, viewer.person, None).await?)
}

async fn create(
    State(app): State<App>,
    shell: Shell,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Response, AppError> {
    let new = NewToken::from_form(&app.config.auth, &fields)?;
    let scopes = chosen_scopes(&viewer.person, &fields)?;

    let secret = store::create(&app.db, &viewer.person, &new, &scopes).await?;
    Ok(view(shell, viewer.person, Some(secret)).await?)
}

fn chosen_scopes(person: &Person, fields: &Fields) -> Result<Scopes, Failure> {
    let ticked = Scopes::those(|scope| fields.contains_key(scope.name()));

    match ticked.role() {
        Some(needed) => {
            person.require(needed)?;
            Ok(ticked)
        }
        // The page's button sends this field. Programs written for release 0.1.0 do not.
        None if fields.contains_key("scoped") => {
            Err(Failure::invalid("Tick at least one thing that the token may do.").at("read"))
        }
        None => Ok(Scopes::all()),
    }
}

async fn revoke(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Done, AppError> {
    let token = store::by_id(&app.db, &id).await?;
    let token = token.filter(|token| token.holder.id == viewer.person.id).ok_or_else(|| {
        Failure::not_found("You have no such token. It may have been revoked already.")
    })?;

    store::revoke(&app.db, &viewer.person, &token).await?;
    Ok(web::done("/account", format!("The token “{}” is revoked.", token.name)))
}
