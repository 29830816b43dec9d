//! Renders a template as the answer to a request.

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

use super::{AppError, page_zone};
use crate::failure::Failure;

pub fn page(template: &impl Template) -> Response {
    match template.render() {
        Ok(html) => Html(page_zone::apply(html)).into_response(),
        Err(cause) => AppError::from(Failure::internal(&cause)).into_response(),
    }
}
