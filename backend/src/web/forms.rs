//! URL-encoded forms. A handler gets their fields only with the check of their CSRF token.

use std::collections::BTreeMap;

use axum::{
    body::Bytes,
    extract::{FromRequest, Request},
};
use hpc_portal_base::secret;
use serde::{Deserialize, de::DeserializeOwned};

use super::{AppError, callers::Caller, lapsed, pieces, refused_form::Typed};
use crate::{app::App, failure::Failure, identity::Viewer};

/// A form's values, by the names of their fields.
pub type Fields = BTreeMap<String, String>;

/// A form that may be worth handing back even though its sign-in has lapsed.
pub struct PostedForm<T> {
    /// The sender, if the form carried their CSRF token.
    pub verified: Option<Viewer>,
    pub fields: T,
}

/// A form that carried its sender's CSRF token. `Who` says who may send it.
pub struct VerifiedForm<T = Csrf, Who = Viewer>(pub Who, pub T);

/// A form that has no field but its CSRF token.
#[derive(Deserialize)]
pub struct Csrf {
    #[serde(default)]
    csrf_token: String,
}

impl<T: DeserializeOwned> FromRequest<App> for PostedForm<T> {
    type Rejection = AppError;

    async fn from_request(request: Request, app: &App) -> Result<Self, AppError> {
        let viewer: Option<Viewer> = request.extensions().get().cloned();
        let typed = Typed::of(&request);

        let body = Bytes::from_request(request, app).await.map_err(|rejection| {
            AppError::with_status(rejection.status(), Failure::bad_request(rejection.body_text()))
        })?;
        pieces::check_form(&body)?;
        typed.keep(body.clone());

        let Csrf { csrf_token } = decode(&body)?;
        let verified = viewer.filter(|viewer| is_own_token(viewer, &csrf_token));
        let fields = decode(&body)?;

        Ok(Self { verified, fields })
    }
}

impl<T: DeserializeOwned, Who: Caller> FromRequest<App> for VerifiedForm<T, Who> {
    type Rejection = AppError;

    async fn from_request(request: Request, app: &App) -> Result<Self, AppError> {
        let is_signed_in = request.extensions().get::<Viewer>().is_some();
        let PostedForm { verified, fields } = PostedForm::from_request(request, app).await?;

        if !is_signed_in {
            return Err(lapsed::sign_in_and_reload().into());
        }
        let viewer = verified.ok_or_else(lapsed::stale_csrf_token)?;

        Ok(Self(Who::admit(viewer)?, fields))
    }
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    serde_urlencoded::from_bytes(body)
        .map_err(|why| Failure::bad_request(format!("The form cannot be read: {why}.")))
}

/// Whether `token` is the CSRF token of this viewer's sign-in.
pub(super) fn is_own_token(viewer: &Viewer, token: &str) -> bool {
    viewer.csrf_token().is_some_and(|expected| secret::equal(expected, token))
}
