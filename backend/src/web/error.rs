//! One error type for requests. It renders as a page or as `application/problem+json`.

use std::fmt::Debug;

use askama::Template;
use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use hpc_portal_api_types::error::{ErrorCode, ProblemDetails};

use super::{Shell, page, refused_form::Refusal};
use crate::failure::Failure;

/// A failure with its HTTP status. Only handlers and extractors return it.
#[derive(Clone, Debug)]
pub struct AppError {
    pub status: StatusCode,
    pub failure: Box<Failure>,
}

impl AppError {
    /// For the few answers whose status is not the one that their code has.
    pub fn with_status(status: StatusCode, failure: Failure) -> Self {
        Self { status, failure: Box::new(failure) }
    }
}

impl<Cause: Into<Failure>> From<Cause> for AppError {
    fn from(cause: Cause) -> Self {
        let failure = cause.into();
        Self::with_status(status_of(failure.code), failure)
    }
}

pub fn status_of(code: ErrorCode) -> StatusCode {
    match code {
        ErrorCode::BadRequest => StatusCode::BAD_REQUEST,
        ErrorCode::NotSignedIn => StatusCode::UNAUTHORIZED,
        ErrorCode::CrossSite
        | ErrorCode::DeniedBySlurm
        | ErrorCode::Disabled
        | ErrorCode::FileDenied
        | ErrorCode::FilesOff
        | ErrorCode::FilesReadOnly
        | ErrorCode::InsufficientScope
        | ErrorCode::JobFinished
        | ErrorCode::NoClusterAccount
        | ErrorCode::NotAllowed
        | ErrorCode::NotOwner
        | ErrorCode::SignInRefused
        | ErrorCode::StaffRightsLapsed
        | ErrorCode::StaleForm => StatusCode::FORBIDDEN,
        ErrorCode::NotFound => StatusCode::NOT_FOUND,
        ErrorCode::TooSlow => StatusCode::REQUEST_TIMEOUT,
        ErrorCode::Conflict | ErrorCode::PartlyDeleted => StatusCode::CONFLICT,
        ErrorCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorCode::BadRange => StatusCode::RANGE_NOT_SATISFIABLE,
        ErrorCode::Invalid | ErrorCode::JobRefused => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorCode::TooManyMessages | ErrorCode::TooManySubmissions => StatusCode::TOO_MANY_REQUESTS,
        ErrorCode::Internal | ErrorCode::Unknown => StatusCode::INTERNAL_SERVER_ERROR,
        ErrorCode::Busy
        | ErrorCode::DatabaseUnavailable
        | ErrorCode::FilesUnavailable
        | ErrorCode::OutcomeUnknown
        | ErrorCode::ProviderUnavailable
        | ErrorCode::SlurmUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorCode::NoRoom => StatusCode::INSUFFICIENT_STORAGE,
    }
}

/// For a form that is handed back with all that was typed.
pub fn lapsed_form(shell: &Shell) -> Failure {
    let message = match shell.viewer {
        Some(_) => {
            "You have signed in again since this form was opened. Check it, and send it once more."
        }
        None => "Your sign-in has ended. Sign in from another tab, then send this form again.",
    };
    Failure::new(ErrorCode::StaleForm, message)
}

/// For a form that cannot be handed back until its sender has signed in.
pub(super) fn sign_in_and_reload() -> Failure {
    Failure::new(
        ErrorCode::StaleForm,
        "Your sign-in has ended, so nothing was done. Sign in from another tab, then reload this page: your browser still has what you typed.",
    )
}

impl IntoResponse for AppError {
    /// `present` gives it a body.
    fn into_response(self) -> Response {
        let mut response = self.status.into_response();
        response.extensions_mut().insert(self);
        response
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    shell: Shell,
    title: &'static str,
    status: StatusCode,
    error: Failure,
}

pub(super) async fn present(response: Response, is_api: bool, shell: Shell) -> Response {
    let (mut parts, body) = response.into_parts();
    let status = parts.status;
    let is_plain = parts
        .headers
        .get(header::CONTENT_TYPE)
        .is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
    let error = match parts.extensions.remove::<AppError>() {
        Some(error) => *error.failure,
        // axum's own refusals: a wrong method, or a path, query or body that it cannot read.
        None if status.is_client_error() && is_plain => {
            let text = axum::body::to_bytes(body, 4096).await.unwrap_or_default();
            let text = if text.is_empty() {
                status.canonical_reason().unwrap_or_default().into()
            } else {
                String::from_utf8_lossy(&text)
            };
            Failure::bad_request(text)
        }
        None => return Response::from_parts(parts, body),
    };
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);

    if is_api {
        if status == StatusCode::UNAUTHORIZED {
            parts.headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        let Failure { code, message: detail, problems, .. } = error;
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        let details =
            Json(ProblemDetails { title, status: status.as_u16(), code, detail, problems });
        return (parts, [(header::CONTENT_TYPE, "application/problem+json")], details)
            .into_response();
    }
    if let Some(address) = &error.moved_to {
        return (StatusCode::MOVED_PERMANENTLY, [(header::LOCATION, address)]).into_response();
    }
    let title = match status.as_u16() {
        401 => return Redirect::to(&shell.sign_in_url()).into_response(),
        403 if error.code == ErrorCode::StaleForm && shell.viewer.is_none() => {
            "Please sign in again"
        }
        403 => "That is not allowed",
        404 => "Not found",
        503 => "Not available right now",
        500.. => "Something went wrong",
        _ => "That did not work",
    };

    // The form that was refused may yet take this page's place.
    parts.extensions.insert(Refusal {
        status,
        error: error.clone(),
        is_signed_in: shell.viewer.is_some(),
    });
    (parts, page(&ErrorPage { shell, title, status, error })).into_response()
}
