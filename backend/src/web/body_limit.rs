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
    large_bodies,
    large_bodies::{Limit, Senders},
};
use crate::{app::App, failure::Failure, web::AppError};

/// What a route takes unless it says otherwise. Anyone may send this much.
pub(super) const SMALL: u32 = 64 << 10;
/// For a form's other fields.
const ROOM: usize = 1 << 20;

type Gate = fn(State<Limit>, Request, Next) -> BoxFuture<'static, Response>;
pub type BodyLimit = (FromFnLayer<Gate, Limit, (State<Limit>, Request)>, DefaultBodyLimit);

fn raised(app: &App, senders: Senders, named: u32, most: usize) -> BodyLimit {
    let gate: Gate = |State(limit), request, next| {
        Box::pin(async move {
            let response = large_bodies::admit(&limit, request, next).await;
            name_limit(limit.named, response.into_response())
        })
    };
    let limit = Limit { app: app.clone(), senders, named, most };
    (from_fn_with_state(limit, gate), DefaultBodyLimit::max(most))
}

/// axum's own refusal does not say what the limit is.
pub(super) fn name_limit(limit: u32, response: Response) -> Response {
    let error = response.extensions().get::<AppError>();
    let is_named = error.is_some_and(|error| error.failure.code == ErrorCode::TooLarge);

    if response.status() == StatusCode::PAYLOAD_TOO_LARGE && !is_named {
        return AppError::from(too_large(limit)).into_response();
    }
    response
}

pub fn body_limit(app: &App, senders: Senders, bytes: u32) -> BodyLimit {
    raised(app, senders, bytes, bytes as usize)
}

/// For a text, each of whose bytes may be escaped as six.
pub fn text_body_limit(app: &App, role: Role, limit: NonZeroU32) -> BodyLimit {
    raised(app, Senders::People(role), limit.get(), limit.get() as usize * 6 + ROOM)
}

pub fn import_body_limit(app: &App, senders: Senders) -> BodyLimit {
    let limit = app.config.limits.import_bytes.get();
    raised(app, senders, limit, limit as usize + SMALL as usize)
}

/// A request's whole body.
pub fn within_limit(
    body: Result<Bytes, BytesRejection>,
    limit: NonZeroU32,
) -> Result<Bytes, Failure> {
    match body {
        Ok(bytes) if bytes.len() <= limit.get() as usize => Ok(bytes),
        Err(refusal) if refusal.status() != StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Failure::bad_request(refusal.body_text()))
        }
        _ => Err(too_large(limit.get())),
    }
}

pub(super) fn too_large(limit: u32) -> Failure {
    let message = format!("This is larger than the limit of {}.", words::bytes(limit.into()));
    Failure::new(ErrorCode::TooLarge, message)
}
