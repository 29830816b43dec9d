//! Forms that carry files.

use axum::{
    extract::{FromRequest, Multipart, Request, multipart::MultipartError},
    http::StatusCode,
};
use hpc_portal_api_types::people::Role;

use super::{
    AppError,
    body_limit::too_large,
    forms::{Fields, is_own_token},
    lapsed, pieces,
    refused_form::Typed,
};
use crate::{app::App, failure::Failure, identity::Viewer};

const MAX_PARTS: usize = 20_000;
const MAX_CSRF_TOKEN_BYTES: usize = 100;

/// A file's name and its content.
type NamedFile = (String, Vec<u8>);

/// The first part of a form with files is its CSRF token, so that nothing large is read without it.
pub async fn verify_first_part(viewer: &Viewer, parts: &mut Multipart) -> Result<(), Failure> {
    let Ok(Some(mut part)) = parts.next_field().await else {
        return Err(lapsed::stale_csrf_token());
    };

    let mut token = Vec::new();
    while token.len() < MAX_CSRF_TOKEN_BYTES
        && let Ok(Some(chunk)) = part.chunk().await
    {
        token.extend(chunk);
    }

    if !is_own_token(viewer, &String::from_utf8_lossy(&token)) {
        return Err(lapsed::stale_csrf_token());
    }
    Ok(())
}

/// A verified form from staff with at least one file.
pub struct FileForm {
    pub fields: Fields,
    pub files: Vec<NamedFile>,
}

impl FromRequest<App> for FileForm {
    type Rejection = AppError;

    async fn from_request(request: Request, app: &App) -> Result<Self, AppError> {
        let TextsForm { fields, files } = TextsForm::from_request(request, app).await?;

        if files.is_empty() {
            return Err(Failure::bad_request("Choose a file first.").into());
        }
        Ok(Self { fields, files })
    }
}

/// A verified form from staff that takes files, or text that is pasted into its field `text`.
#[derive(Default)]
pub struct TextsForm {
    fields: Fields,
    files: Vec<NamedFile>,
}

impl TextsForm {
    pub fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    /// The pasted text and then the files, each with its name. There is at least one.
    pub fn into_texts(mut self) -> Result<Vec<NamedFile>, Failure> {
        let mut texts = Vec::new();

        if let Some(pasted) = self.fields.remove("text")
            && !pasted.trim().is_empty()
        {
            texts.push(("The text".to_owned(), pasted.into_bytes()));
        }
        texts.extend(self.files);

        if texts.is_empty() {
            return Err(Failure::invalid("Paste the output, or choose a file."));
        }
        Ok(texts)
    }

    /// Reads the parts that follow the CSRF token.
    async fn read(app: &App, parts: &mut Multipart) -> Result<Self, Failure> {
        let unreadable = |error: MultipartError| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(app.config.limits.import_bytes.get()),
            _ => Failure::bad_request(error.body_text()),
        };
        let mut form = Self::default();

        while let Some(part) = parts.next_field().await.map_err(unreadable)? {
            pieces::check_count(form.fields.len() + form.files.len(), MAX_PARTS, "file")?;

            match part.file_name() {
                // A browser sends a file input that was left empty as a file with no name.
                Some("") => {}
                Some(name) => {
                    let name = name.to_owned();
                    let content = part.bytes().await.map_err(unreadable)?;
                    form.files.push((name, content.into()));
                }
                None => {
                    let name = part.name().unwrap_or_default().to_owned();
                    let value = part.text().await.map_err(unreadable)?;
                    form.fields.insert(name, value);
                }
            }
        }
        Ok(form)
    }
}

impl FromRequest<App> for TextsForm {
    type Rejection = AppError;

    async fn from_request(request: Request, app: &App) -> Result<Self, AppError> {
        let Some(viewer) = request.extensions().get::<Viewer>().cloned() else {
            return Err(lapsed::sign_in_and_reload().into());
        };
        // The role is checked before the body is read, because the body is held in memory.
        viewer.person.require(Role::Editor)?;

        let typed = Typed::of(&request);
        let mut parts = Multipart::from_request(request, app)
            .await
            .map_err(|rejection| Failure::bad_request(rejection.body_text()))?;
        verify_first_part(&viewer, &mut parts).await?;
        let form = Self::read(app, &mut parts).await?;

        let encoded_fields = serde_urlencoded::to_string(&form.fields).unwrap_or_default();
        typed.keep(encoded_fields.into());
        Ok(form)
    }
}
