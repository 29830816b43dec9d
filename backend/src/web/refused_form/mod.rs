//! A form that is refused comes back on its own page, with what was typed and the reason.
//!
//! A handler only returns its error. The page that the form came from is then asked for again,
//! as the same viewer, and filled in.

mod dom;
mod matching;
mod refill;
mod submission;

use std::sync::{Arc, OnceLock};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::Request,
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::Response,
};
use futures_util::FutureExt;
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::workers;
use tower_service::Service;

use self::submission::{PAGE_FIELD, Submission};
use super::headers;
use crate::failure::Failure;

/// The place where a form's extractor leaves the fields that it has read, URL-encoded.
#[derive(Clone, Default)]
pub struct Typed(Arc<OnceLock<Bytes>>);

impl Typed {
    /// The place for this request's fields.
    pub fn of(request: &Request) -> Self {
        request.extensions().get().cloned().unwrap_or_default()
    }

    /// Keeps the fields, in case the form is refused. Only the first call counts.
    pub fn keep(&self, fields: Bytes) {
        self.0.set(fields).ok();
    }
}

/// An extension that marks a response as an error page.
#[derive(Clone)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub error: Failure,
    pub is_signed_in: bool,
}

/// Answers a request by `routes`, and hands its form back if they refuse it.
pub(super) async fn serve(routes: &Router, mut request: Request) -> Response {
    let form_request = FormRequest::capture(&mut request);
    let Ok(response) = routes.clone().call(request).await;

    let Some(form_request) = form_request else {
        return response;
    };
    let Some(refusal) = response.extensions().get::<Refusal>().cloned() else {
        return response;
    };

    form_request.hand_back(routes, refusal, response).boxed().await
}

/// What is needed of a form's request after it has been answered.
struct FormRequest {
    method: Method,
    uri: Uri,
    /// The `Cookie` headers, which ask for a page as the same viewer.
    cookies: HeaderMap,
    referrer: Option<String>,
    typed: Typed,
}

impl FormRequest {
    /// Notes a request that may come from a form, and gives it a place for its fields.
    fn capture(request: &mut Request) -> Option<Self> {
        let uri = request.uri();
        let is_form = match *request.method() {
            Method::POST => true,
            Method::GET => uri.query().is_some(),
            _ => false,
        };
        let is_for_programs =
            ["/api/", "/live/"].iter().any(|prefix| uri.path().starts_with(prefix));
        if !is_form || is_for_programs {
            return None;
        }

        let cookies = request.headers().get_all(header::COOKIE).iter();
        let captured = Self {
            method: request.method().clone(),
            uri: uri.clone(),
            cookies: cookies.map(|line| (header::COOKIE, line.clone())).collect(),
            referrer: referrer(request.headers()),
            typed: Typed::default(),
        };

        request.extensions_mut().insert(captured.typed.clone());
        Some(captured)
    }

    /// Puts the form's own page in place of the error page, or else adds what was sent to that.
    async fn hand_back(self, routes: &Router, refusal: Refusal, error_page: Response) -> Response {
        let Refusal { status, error, is_signed_in } = refusal;
        let is_bad_input = matches!(status.as_u16(), 400 | 422);
        let is_get = self.method == Method::GET;
        if error.code == ErrorCode::CrossSite || (is_get && !is_bad_input) {
            return error_page;
        }

        let submission = self.submission();
        let refilled = if is_get || is_signed_in {
            self.refill_form_page(routes, &submission, &error).await
        } else {
            None
        };
        if refilled.is_none() && is_get {
            return error_page;
        }

        let (mut parts, body) = error_page.into_parts();
        let page = match refilled {
            Some(page) => page,
            None => {
                let page = read_text(body).await;
                workers::run(|| refill::error_page(&page, &submission)).await
            }
        };

        parts.headers.remove(header::CONTENT_LENGTH);
        Response::from_parts(parts, Body::from(page))
    }

    fn submission(&self) -> Submission {
        let encoded = match self.typed.0.get() {
            Some(body) => body,
            None if self.method == Method::GET => self.uri.query().unwrap_or_default().as_bytes(),
            None => &[][..],
        };
        let fields = url::form_urlencoded::parse(encoded).into_owned().collect();

        Submission { is_post: self.method == Method::POST, action: self.uri.clone(), fields }
    }

    async fn refill_form_page(
        &self,
        routes: &Router,
        submission: &Submission,
        error: &Failure,
    ) -> Option<String> {
        let address = self.form_page_address(submission)?;
        let page = self.fetch_page(routes, &address).await?;

        workers::run(|| refill::form_page(&page, &address, submission, error)).await
    }

    fn form_page_address(&self, submission: &Submission) -> Option<Uri> {
        if !submission.is_post {
            return self.uri.path().parse().ok();
        }

        let address = submission.first_value(PAGE_FIELD).or(self.referrer.as_deref())?;
        if !is_safe_to_fetch(address) {
            return None;
        }
        address.parse().ok()
    }

    /// Asks for one of the portal's own pages, as the viewer who sent the form.
    async fn fetch_page(&self, routes: &Router, address: &Uri) -> Option<String> {
        let mut request = Request::new(Body::empty());
        *request.uri_mut() = address.clone();
        *request.headers_mut() = self.cookies.clone();
        let Ok(response) = routes.clone().call(request).await;

        let content_type = response.headers().get(header::CONTENT_TYPE)?;
        let is_a_page = response.status() == StatusCode::OK
            && content_type.as_bytes().starts_with(b"text/html")
            // An upload is served under a policy of its own, which a form's page would not have.
            && headers::has_page_policy(response.headers());
        if !is_a_page {
            return None;
        }

        Some(read_text(response.into_body()).await)
    }
}

fn is_safe_to_fetch(address: &str) -> bool {
    // Two slashes would begin another site's address, and a sign-in link is used up by a visit.
    address.starts_with('/')
        && !address.starts_with("//")
        && !address.contains('\\')
        && !["/api/", "/live/", "/auth/"].iter().any(|prefix| address.starts_with(prefix))
}

/// The referrer's path and query. Its host does not matter, because requests from other sites are
/// refused before their fields are read.
fn referrer(headers: &HeaderMap) -> Option<String> {
    let text = headers.get(header::REFERER)?.to_str().ok()?;
    let address: Uri = text.parse().ok()?;
    Some(address.path_and_query()?.to_string())
}

async fn read_text(body: Body) -> String {
    let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}
