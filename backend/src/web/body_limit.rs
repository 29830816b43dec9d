//! Limits on a request's size, whose refusals name them.

use std::num::NonZeroU32;

use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, Request, State, rejection::BytesRejection},
    http::StatusCode,
    middleware::{FromFnLayer, Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use futures_util::future::BoxFuture;
use hpc_portal_api_types::{error::ErrorCode, people::Role};
use hpc_portal_shared::words;

use super::{
    AppError,
    large_bodies::{self, Limit, Senders},
};
use crate::{app::App, failure::Failure};

/// The largest body that a route takes unless it says otherwise. Anyone may send this much.
pub(super) const MAX_SMALL_BYTES: u32 = 64 << 10;
/// The room that a form with a long text gets for its other fields.
const OTHER_FIELDS_BYTES: usize = 1 << 20;
/// One byte of a text may be escaped as this many.
const MAX_ESCAPE_BYTES: usize = 6;

type Middleware = fn(State<Limit>, Request, Next) -> BoxFuture<'static, Response>;

/// A layer that lets some senders send a route more than `MAX_SMALL_BYTES`.
pub type BodyLimit = (FromFnLayer<Middleware, Limit, (State<Limit>, Request)>, DefaultBodyLimit);

pub fn body_limit(app: &App, senders: Senders, bytes: u32) -> BodyLimit {
    layer(app, senders, bytes, bytes as usize)
}

/// The limit for a request that carries a text of up to `limit` bytes, however it is escaped.
pub fn text_body_limit(app: &App, role: Role, limit: NonZeroU32) -> BodyLimit {
    let max_bytes = limit.get() as usize * MAX_ESCAPE_BYTES + OTHER_FIELDS_BYTES;
    layer(app, Senders::People(role), limit.get(), max_bytes)
}

/// The limit for a request that carries files of up to `limits.import_bytes`.
pub fn import_body_limit(app: &App, senders: Senders) -> BodyLimit {
    let limit = app.config.limits.import_bytes.get();
    layer(app, senders, limit, limit as usize + MAX_SMALL_BYTES as usize)
}

fn layer(app: &App, senders: Senders, stated_bytes: u32, max_bytes: usize) -> BodyLimit {
    let middleware: Middleware = |State(limit), request, next| {
        Box::pin(async move {
            let response = large_bodies::admit(&limit, request, next).await;
            state_limit(limit.stated_bytes, response.into_response())
        })
    };

    let limit = Limit { app: app.clone(), senders, stated_bytes, max_bytes };
    (from_fn_with_state(limit, middleware), DefaultBodyLimit::max(max_bytes))
}

/// Replaces axum's own refusal of a large body, which does not say what the limit is.
pub(super) fn state_limit(limit: u32, response: Response) -> Response {
    let error = response.extensions().get::<AppError>();
    let is_stated = error.is_some_and(|error| error.failure.code == ErrorCode::TooLarge);

    if response.status() == StatusCode::PAYLOAD_TOO_LARGE && !is_stated {
        return AppError::from(too_large(limit)).into_response();
    }
    response
}

/// A request's whole body, if it is no larger than `limit`.
pub fn within_limit(
    body: Result<Bytes, BytesRejection>,
    limit: NonZeroU32,
) -> Result<Bytes, Failure> {
    match body {
        Ok(bytes) if bytes.len() <= limit.get() as usize => Ok(bytes),
        Err(rejection) if rejection.status() != StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Failure::bad_request(rejection.body_text()))
        }
        _ => Err(too_large(limit.get())),
    }
}

pub(super) fn too_large(limit: u32) -> Failure {
    let message = format!("This is larger than the limit of {}.", words::bytes(limit.into()));
    Failure::new(ErrorCode::TooLarge, message)
}
