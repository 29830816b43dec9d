//! Renders a template as the answer to a request.

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

use super::{AppError, page_gzip::SameForMany, page_zone};
use crate::failure::Failure;

/// Askama's own guess leaves out the menu, so every page would be moved as it grows.
const USUAL_PAGE_BYTES: usize = 32 << 10;

/// Works as `page` does, for content that many readers get alike. It is compressed only once.
pub fn common_page(template: &impl Template) -> Response {
    let mut response = page(template);
    response.extensions_mut().insert(SameForMany);
    response
}

pub fn page(template: &impl Template) -> Response {
    let mut html = String::with_capacity(USUAL_PAGE_BYTES);

    match template.render_into(&mut html) {
        Ok(()) => Html(page_zone::apply(html)).into_response(),
        Err(cause) => AppError::from(Failure::internal(&cause)).into_response(),
    }
}
