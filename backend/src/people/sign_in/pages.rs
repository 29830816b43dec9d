//! The way in and the way out.

use askama::Template;
use axum::{
    Router,
    extract::{Query, State},
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::{Deserialize, Serialize};

use super::{demo, logins, oidc, oidc::Provider};
use crate::{
    app::App,
    identity::Viewer,
    web::{AppError, Shell, VerifiedForm, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/auth/sign-in", get(sign_in))
        .route("/auth/sign-out", post(sign_out))
        .route("/auth/signed-out", get(signed_out))
}

/// Where to go after signing in.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Next {
    #[serde(default)]
    next: String,
}

impl Next {
    /// Always a path of this site.
    pub fn path(&self) -> &str {
        let is_plain = self.next.len() <= 1024
            && self.next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        if is_plain && self.next.starts_with('/') && !self.next.starts_with("//") {
            &self.next
        } else {
            "/"
        }
    }
}

#[derive(Template)]
#[template(path = "auth/no_provider.html")]
struct NoProvider {
    shell: Shell,
}

async fn sign_in(
    State(app): State<App>,
    shell: Shell,
    headers: HeaderMap,
    Query(next): Query<Next>,
) -> Result<Response, AppError> {
    match (app.features.find::<Provider>(), app.demo.as_ref()) {
        (Some(provider), _) => Ok(oidc::begin(&app, provider, &next).await?),
        (None, Some(demo)) => Ok(demo::choose_again(demo, shell, &headers, &next)),
        (None, None) => Ok(page(&NoProvider { shell })),
    }
}

async fn sign_out(
    State(app): State<App>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Response, AppError> {
    Ok(logins::sign_out(&app, &viewer).await?)
}

#[derive(Template)]
#[template(path = "auth/signed_out.html")]
struct SignedOut {
    shell: Shell,
    provider_sign_out: Option<String>,
}

async fn signed_out(
    State(app): State<App>,
    shell: Shell,
    viewer: Option<Viewer>,
    headers: HeaderMap,
) -> Result<Response, AppError> {
    let provider_sign_out = match (viewer, app.features.find::<Provider>()) {
        (Some(_), _) => return Ok(Redirect::to("/").into_response()),
        (None, Some(provider)) => {
            let id_token = logins::id_token_of_sign_out(&app, &headers).await?;
            provider.sign_out_url(id_token.as_deref()).await
        }
        (None, None) => None,
    };
    Ok(page(&SignedOut { shell, provider_sign_out }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_back_never_leaves_the_site() {
        let path = |next: &str| Next { next: next.to_owned() }.path().to_owned();
        assert_eq!(path("/jobs/new?system=castor"), "/jobs/new?system=castor");
        for next in [
            "",
            "https://example.org",
            "//example.org",
            "/\\example.org",
            "/\t/example.org",
            "/a\r\nb: c",
        ] {
            assert_eq!(path(next), "/", "{next:?}");
        }
    }
}
