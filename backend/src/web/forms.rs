//! Form data, and the two guards against requests that other sites forge.

use axum::{
    body::Bytes,
    extract::{FromRequest, Multipart, Request, multipart::MultipartError},
    http::{StatusCode, header, request::Parts},
};
use hpc_portal_api_types::{error::ErrorCode, people::Role};
use hpc_portal_base::secret;
use serde::{Deserialize, de::DeserializeOwned};

use super::{body_limit::too_large, callers::Caller, pieces, refused_form::Typed};
use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    web::{AppError, error::sign_in_and_reload},
};

const MAX_PARTS: usize = 20_000;

/// Browsers say where a request comes from. This also covers the forms that come before sign-in.
pub(super) fn refuse_cross_site(app: &App, request: &Parts) -> Result<(), Failure> {
    let header =
        |name: &str| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_ours = match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin == app.config.url("")
                || origin
                    .split_once("://")
                    .is_some_and(|(_, host)| Some(host) == header(header::HOST.as_str()))
        }
        (None, None) => true,
    };
    if is_ours || request.method.is_safe() {
        return Ok(());
    }
    Err(Failure::new(
        ErrorCode::CrossSite,
        "This form was sent from another site, so nothing was done.",
    ))
}

pub type Fields = std::collections::BTreeMap<String, String>;

/// A form that may be worth handing back even though its sign-in has lapsed.
pub struct PostedForm<T> {
    /// Present only when the form carried this viewer's CSRF token.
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
        let body = Bytes::from_request(request, app).await.map_err(|refusal| {
            AppError::with_status(refusal.status(), Failure::bad_request(refusal.body_text()))
        })?;
        pieces::check_form(&body)?;
        typed.keep(body.clone());

        let unreadable = |why: serde_urlencoded::de::Error| {
            Failure::bad_request(format!("The form cannot be read: {why}."))
        };
        let Csrf { csrf_token } = serde_urlencoded::from_bytes(&body).map_err(unreadable)?;
        let verified = viewer.filter(|viewer| is_own_token(viewer, &csrf_token));
        Ok(Self { verified, fields: serde_urlencoded::from_bytes(&body).map_err(unreadable)? })
    }
}

impl<T: DeserializeOwned, Who: Caller> FromRequest<App> for VerifiedForm<T, Who> {
    type Rejection = AppError;

    async fn from_request(request: Request, app: &App) -> Result<Self, AppError> {
        let is_signed_in = request.extensions().get::<Viewer>().is_some();
        let PostedForm { verified, fields } = PostedForm::from_request(request, app).await?;
        let refusal = if is_signed_in { lapsed } else { sign_in_and_reload };
        let viewer = verified.ok_or_else(refusal)?;

        Ok(Self(Who::admit(viewer)?, fields))
    }
}

fn is_own_token(viewer: &Viewer, token: &str) -> bool {
    viewer.csrf_token().is_some_and(|own| secret::equal(own, token))
}

fn lapsed() -> Failure {
    Failure::new(
        ErrorCode::StaleForm,
        "This form belongs to a sign-in that has ended, so nothing was done. Check it, and send it again.",
    )
}

/// The first part of a form with files is its CSRF token, so that nothing large is read without it.
pub async fn verify_first_part(viewer: &Viewer, parts: &mut Multipart) -> Result<(), Failure> {
    let mut part = parts.next_field().await.ok().flatten().ok_or_else(lapsed)?;
    let mut token = Vec::new();
    while token.len() < 100
        && let Ok(Some(piece)) = part.chunk().await
    {
        token.extend(piece);
    }
    is_own_token(viewer, &String::from_utf8_lossy(&token)).then_some(()).ok_or_else(lapsed)
}

/// A verified form with at least one file.
pub struct FileForm {
    pub fields: Fields,
    /// Each with its name.
    pub files: Vec<(String, Vec<u8>)>,
}

impl FromRequest<App> for FileForm {
    type Rejection = AppError;

    async fn from_request(request: Request, app: &App) -> Result<Self, AppError> {
        let TextsForm { fields, files } = TextsForm::from_request(request, app).await?;
        let form = (!files.is_empty()).then_some(Self { fields, files });
        Ok(form.ok_or_else(|| Failure::bad_request("Choose a file first."))?)
    }
}

/// A verified form from staff that takes files, or text that is pasted into its field `text`.
#[derive(Default)]
pub struct TextsForm {
    fields: Fields,
    files: Vec<(String, Vec<u8>)>,
}

impl TextsForm {
    pub fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    /// Each with its name. There is at least one.
    pub fn into_texts(mut self) -> Result<Vec<(String, Vec<u8>)>, Failure> {
        let pasted = self.fields.remove("text").filter(|text| !text.trim().is_empty());
        let all: Vec<(String, Vec<u8>)> = pasted
            .map(|text| ("The text".to_owned(), text.into()))
            .into_iter()
            .chain(self.files)
            .collect();
        Some(all)
            .filter(|all| !all.is_empty())
            .ok_or_else(|| Failure::invalid("Paste the output, or choose a file."))
    }
}

impl FromRequest<App> for TextsForm {
    type Rejection = AppError;

    async fn from_request(request: Request, app: &App) -> Result<Self, AppError> {
        let viewer: Viewer = request.extensions().get().cloned().ok_or_else(sign_in_and_reload)?;
        // Before the body is read: it is held in memory.
        viewer.person.require(Role::Editor)?;
        let unreadable = |why: MultipartError| match why.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(app.config.limits.import_bytes.get()),
            _ => Failure::bad_request(why.body_text()),
        };
        let typed = Typed::of(&request);
        let mut parts = Multipart::from_request(request, app)
            .await
            .map_err(|why| Failure::bad_request(why.body_text()))?;
        verify_first_part(&viewer, &mut parts).await?;
        let mut form = Self { fields: Fields::new(), files: Vec::new() };
        while let Some(part) = parts.next_field().await.map_err(unreadable)? {
            pieces::within(form.fields.len() + form.files.len(), MAX_PARTS, "file")?;
            match part.file_name().map(str::to_owned) {
                Some(name) if name.is_empty() => {}
                Some(name) => {
                    form.files.push((name, part.bytes().await.map_err(unreadable)?.into()))
                }
                None => drop(form.fields.insert(
                    part.name().unwrap_or_default().to_owned(),
                    part.text().await.map_err(unreadable)?,
                )),
            }
        }

        typed.keep(serde_urlencoded::to_string(&form.fields).unwrap_or_default().into());
        Ok(form)
    }
}
