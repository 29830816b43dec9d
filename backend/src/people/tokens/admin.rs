//! Where admins make publishing tokens, and revoke any token that has staff rights.

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::{get, post},
};

use crate::{
    app::App,
    failure::Failure,
    identity::tokens::{new::NewToken, publishing, store},
    web,
    web::{Admin, AppError, Csrf, Done, Fields, Shell, VerifiedForm, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/admin/tokens", get(show).post(create))
        .route("/admin/tokens/{id}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "admin/tokens.html")]
struct Tokens {
    shell: Shell,
    publishing: Vec<publishing::Token>,
    staff_tokens: Vec<store::Token>,
    /// Shown this once.
    created: Option<String>,
}

async fn view(shell: Shell, created: Option<String>) -> Result<Response, Failure> {
    let publishing = publishing::list(&shell.app.db).await?;
    let staff_tokens = store::of_staff(&shell.app.db).await?;

    Ok(page(&Tokens { shell, publishing, staff_tokens, created }))
}

async fn show(shell: Shell, _: Admin) -> Result<Response, AppError> {
    Ok(view(shell, None).await?)
}

async fn create(
    State(app): State<App>,
    shell: Shell,
    VerifiedForm(Admin(viewer), fields): VerifiedForm<Fields, Admin>,
) -> Result<Response, AppError> {
    let new = NewToken::from_form(&app.config.auth, &fields)?;
    let all_kinds = fields.contains_key("all_kinds");

    let secret = publishing::create(&app.db, (&viewer.person).into(), &new, all_kinds).await?;
    Ok(view(shell, Some(secret)).await?)
}

async fn revoke(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(Admin(viewer), _): VerifiedForm<Csrf, Admin>,
) -> Result<Done, AppError> {
    let name = match store::by_id(&app.db, &id).await? {
        Some(token) => {
            store::revoke(&app.db, &viewer.person, &token).await?;
            Some(token.name)
        }
        None => publishing::revoke(&app.db, &viewer.person, &id).await?,
    };

    let name = name.ok_or_else(|| Failure::conflict("This token has been revoked already."))?;
    Ok(web::done("/admin/tokens", format!("The token “{name}” is revoked.")))
}
