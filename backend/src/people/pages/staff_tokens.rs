//! The page where admins make publishing tokens, and revoke any token that has staff rights.

use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use hpc_portal_base::secret;

use crate::{
    app::App,
    audit::Actor,
    identity::tokens::{new::NewToken, publishing, store},
    people::revocation,
    web::{self, Admin, AppError, Csrf, Done, Fields, Shell, VerifiedForm, page},
};

#[derive(Template)]
#[template(path = "admin/tokens.html")]
struct TokensPage {
    shell: Shell,
    publishing_tokens: Vec<publishing::Token>,
    staff_tokens: Vec<store::Token>,
    /// The secret of a token that has just been made. It is shown this once.
    new_secret: Option<String>,
}

async fn render(shell: Shell, new_secret: Option<String>) -> Result<Response, AppError> {
    let publishing_tokens = publishing::list(&shell.app.db).await?;
    let staff_tokens = store::of_staff(&shell.app.db).await?;

    Ok(page(&TokensPage { shell, publishing_tokens, staff_tokens, new_secret }))
}

pub async fn show(shell: Shell, _: Admin) -> Result<Response, AppError> {
    render(shell, None).await
}

pub async fn create(
    State(app): State<App>,
    shell: Shell,
    VerifiedForm(Admin(viewer), fields): VerifiedForm<Fields, Admin>,
) -> Result<Response, AppError> {
    let new_token = NewToken::from_form(&app.config.auth, &fields)?;
    let all_kinds = fields.contains_key("all_kinds");
    let actor = Actor::from(&viewer.person);

    let secret = publishing::create(&app.db, actor, &new_token, all_kinds).await?;
    render(shell, Some(secret)).await
}

pub async fn revoke(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(Admin(viewer), _): VerifiedForm<Csrf, Admin>,
) -> Result<Done, AppError> {
    let name = revocation::revoke_api_token(&app.db, &viewer.person, &id).await?;
    Ok(web::done("/admin/tokens", format!("The token “{name}” is revoked.")))
}
