//! The page behind "Sign in", which leads to whichever way in the portal has.

use askama::Template;
use axum::{
    extract::{Query, State},
    http::HeaderMap,
    response::Response,
};

use super::{by_demo, by_provider};
use crate::{
    app::App,
    people::sign_in::{next::Next, oidc::Provider},
    web::{AppError, Shell, page},
};

#[derive(Template)]
#[template(path = "auth/no_provider.html")]
struct NoProviderPage {
    shell: Shell,
}

pub async fn show(
    State(app): State<App>,
    shell: Shell,
    headers: HeaderMap,
    Query(next): Query<Next>,
) -> Result<Response, AppError> {
    if let Some(provider) = app.features.find::<Provider>() {
        return by_provider::redirect(&app, provider, next).await;
    }
    if let Some(demo) = &app.demo {
        return Ok(by_demo::accounts_page(demo, shell, &headers, &next));
    }

    Ok(page(&NoProviderPage { shell }))
}
