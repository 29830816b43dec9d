//! The account page, where people make and revoke their own tokens.

use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::secret;

use crate::{
    app::App,
    failure::Failure,
    identity::{
        Viewer, people,
        tokens::{Scope, Scopes, new::NewToken, store},
    },
    people::revocation,
    web::{self, AppError, Done, Fields, Shell, VerifiedForm, page},
};

/// The lifetime that the form suggests for a token, where the site allows it.
const SUGGESTED_TOKEN_DAYS: u32 = 30;

#[derive(Template)]
#[template(path = "auth/account.html")]
struct AccountPage {
    shell: Shell,
    person: Person,
    groups_fault: Option<String>,
    tokens: Vec<store::Token>,
    /// The scopes that the person has a use for.
    scopes: Vec<Scope>,
    max_days: u32,
    suggested_days: u32,
    /// The secret of a token that has just been made. It is shown this once.
    new_secret: Option<String>,
}

impl AccountPage {
    /// A command with which to try a new token.
    fn trial_command(&self) -> String {
        let url = self.shell.app.config.url("/api/v1/me");
        format!("curl -H \"Authorization: Bearer $TOKEN\" {url}")
    }
}

async fn render(
    shell: Shell,
    person: Person,
    new_secret: Option<String>,
) -> Result<Response, AppError> {
    let tokens = store::list(&shell.app.db, &person).await?;
    let groups_fault = people::groups_fault(&shell.app.db, &person).await?;

    let scopes = Scope::ALL.into_iter().filter(|scope| scope.role() <= person.role).collect();
    let max_days = shell.app.config.auth.token_max_days.get();
    let suggested_days = max_days.min(SUGGESTED_TOKEN_DAYS);

    Ok(page(&AccountPage {
        shell,
        person,
        groups_fault,
        tokens,
        scopes,
        max_days,
        suggested_days,
        new_secret,
    }))
}

pub async fn show(shell: Shell, viewer: Viewer) -> Result<Response, AppError> {
    render(shell, viewer.person, None).await
}

pub async fn create_token(
    State(app): State<App>,
    shell: Shell,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Response, AppError> {
    let new_token = NewToken::from_form(&app.config.auth, &fields)?;
    let scopes = chosen_scopes(&viewer.person, &fields)?;

    let secret = store::create(&app.db, &viewer.person, &new_token, &scopes).await?;
    render(shell, viewer.person, Some(secret)).await
}

/// The scopes that are ticked in the form, if the person has the role that they need.
fn chosen_scopes(person: &Person, fields: &Fields) -> Result<Scopes, Failure> {
    let ticked = Scopes::matching(|scope| fields.contains_key(scope.name()));
    if let Some(needed_role) = ticked.role() {
        person.require(needed_role)?;
        return Ok(ticked);
    }

    // The page's button sends this field. Programs written for release 0.1.0 do not.
    if fields.contains_key("scoped") {
        return Err(Failure::invalid("Tick at least one thing that the token may do.").at("read"));
    }

    Ok(Scopes::all())
}

pub async fn revoke_token(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Done, AppError> {
    let name = revocation::revoke_own_token(&app.db, &viewer.person, &id).await?;
    Ok(web::done("/account", format!("The token “{name}” is revoked.")))
}
