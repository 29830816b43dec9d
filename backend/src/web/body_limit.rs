//! Limits on a request's size, whose refusals name them.

use std::{
    future::{Ready, ready},
    num::NonZeroU32,
};

use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, State, rejection::BytesRejection},
    http::StatusCode,
    middleware::{MapResponseLayer, map_response_with_state},
    response::{IntoResponse, Response},
};
use hpc_portal_shared::words;

use super::AppError;
use crate::app::App;

/// For a form's other fields.
const ROOM: usize = 1 << 20;

type Namer = fn(State<u32>, Response) -> Ready<Response>;
pub type BodyLimit = (MapResponseLayer<Namer, u32, (State<u32>,)>, DefaultBodyLimit);

fn naming(limit: u32, most: usize) -> BodyLimit {
    let name: Namer = |State(limit), response| {
        let is_named =
            response.extensions().get::<AppError>().is_some_and(|it| it.code == "too_large");
        let is_unnamed = response.status() == StatusCode::PAYLOAD_TOO_LARGE && !is_named;
        ready(if is_unnamed { too_large(limit).into_response() } else { response })
    };
    (map_response_with_state(limit, name), DefaultBodyLimit::max(most))
}

pub fn body_limit(bytes: u32) -> BodyLimit {
    naming(bytes, bytes as usize)
}

/// For a text, each of whose bytes may be escaped as six.
pub fn text_body_limit(limit: NonZeroU32) -> BodyLimit {
    naming(limit.get(), limit.get() as usize * 6 + ROOM)
}

pub fn import_body_limit(app: &App) -> BodyLimit {
    let limit = app.config.limits.import_bytes.get();
    naming(limit, limit as usize + (64 << 10))
}

/// A request's whole body.
pub fn within_limit(
    body: Result<Bytes, BytesRejection>,
    limit: NonZeroU32,
) -> Result<Bytes, AppError> {
    match body {
        Ok(bytes) if bytes.len() <= limit.get() as usize => Ok(bytes),
        Err(refusal) if refusal.status() != StatusCode::PAYLOAD_TOO_LARGE => {
            Err(AppError::bad_request(refusal.body_text()))
        }
        _ => Err(too_large(limit.get())),
    }
}

pub(super) fn too_large(limit: u32) -> AppError {
    let message = format!("This is larger than the limit of {}.", words::bytes(limit.into()));
    AppError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
}
