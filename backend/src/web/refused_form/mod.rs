//! A form that is refused comes back on its own page, with what was typed and the reason.
//!
//! A handler only returns its error. The page that the form came from is then asked for again,
//! as the same viewer, and filled in.

mod refill;

use std::sync::{Arc, OnceLock};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::Request,
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::Response,
};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::workers;
use tower_service::Service;

use self::refill::Submission;
use crate::failure::Failure;

/// Added to the forms of a page that is shown at another address than its own.
const PAGE_FIELD: &str = "_page";

/// Where a form's reader leaves its fields, URL-encoded.
#[derive(Clone, Default)]
pub struct Typed(Arc<OnceLock<Bytes>>);

impl Typed {
    pub fn of(request: &Request) -> Self {
        request.extensions().get().cloned().unwrap_or_default()
    }

    pub fn keep(&self, fields: Bytes) {
        self.0.set(fields).ok();
    }
}

/// Marks a response as an error page.
#[derive(Clone)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub error: Failure,
    pub is_signed_in: bool,
}

/// What is needed of a request after it has been answered.
struct Sent {
    method: Method,
    uri: Uri,
    /// Those that ask for a page as the same viewer.
    headers: HeaderMap,
    referrer: Option<String>,
    typed: Typed,
}

pub(super) async fn serve(routes: &Router, mut request: Request) -> Response {
    let sent = Sent::from_a_form(&mut request);
    let Ok(response) = routes.clone().call(request).await;

    match (sent, response.extensions().get::<Refusal>().cloned()) {
        (Some(sent), Some(refusal)) => Box::pin(sent.hand_back(routes, refusal, response)).await,
        _ => response,
    }
}

impl Sent {
    fn from_a_form(request: &mut Request) -> Option<Self> {
        let uri = request.uri();
        let is_form = match *request.method() {
            Method::POST => true,
            Method::GET => uri.query().is_some(),
            _ => false,
        };
        let is_for_programs = ["/api/", "/live/"].iter().any(|start| uri.path().starts_with(start));
        if !is_form || is_for_programs {
            return None;
        }

        let cookies = request.headers().get_all(header::COOKIE).iter();
        let sent = Self {
            method: request.method().clone(),
            uri: uri.clone(),
            headers: cookies.map(|line| (header::COOKIE, line.clone())).collect(),
            referrer: referrer(request.headers()),
            typed: Typed::default(),
        };
        request.extensions_mut().insert(sent.typed.clone());
        Some(sent)
    }

    async fn hand_back(self, routes: &Router, refusal: Refusal, error_page: Response) -> Response {
        let Refusal { status, error, is_signed_in } = refusal;
        let is_bad_input = matches!(status.as_u16(), 400 | 422);
        let is_get = self.method == Method::GET;
        if error.code == ErrorCode::CrossSite || (is_get && !is_bad_input) {
            return error_page;
        }

        let submission = self.submission();
        let address = self.address_of_form(&submission).filter(|_| is_get || is_signed_in);
        let mut refilled = None;
        if let Some(address) = &address
            && let Some(page) = self.read_page(routes, address).await
        {
            refilled = workers::run(|| refill::form(&page, address, &submission, &error)).await;
        }

        if refilled.is_none() && is_get {
            return error_page;
        }
        let (mut parts, body) = error_page.into_parts();
        let page = match refilled {
            Some(page) => page,
            None => {
                let page = text_of(body).await;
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

    fn address_of_form(&self, submission: &Submission) -> Option<Uri> {
        if !submission.is_post {
            return self.uri.path().parse().ok();
        }

        let address = submission.first(PAGE_FIELD).or(self.referrer.as_deref())?;
        // Two slashes would begin another site's address, and a sign-in link is used up by a visit.
        let is_a_page = address.starts_with('/')
            && !address.starts_with("//")
            && !address.contains('\\')
            && !["/api/", "/live/", "/auth/"].iter().any(|start| address.starts_with(start));
        address.parse().ok().filter(|_| is_a_page)
    }

    async fn read_page(&self, routes: &Router, address: &Uri) -> Option<String> {
        let mut request = Request::new(Body::empty());
        *request.uri_mut() = address.clone();
        *request.headers_mut() = self.headers.clone();
        let Ok(response) = routes.clone().call(request).await;

        let kind = response.headers().get(header::CONTENT_TYPE)?;
        let is_a_page = response.status() == StatusCode::OK
            && kind.as_bytes().starts_with(b"text/html")
            // An upload is served under a policy of its own, which a form's page would not have.
            && super::headers::is_a_page_of_ours(response.headers());
        if !is_a_page {
            return None;
        }
        Some(text_of(response.into_body()).await)
    }
}

/// Its path and query. Requests from other sites are refused before their fields are read.
fn referrer(headers: &HeaderMap) -> Option<String> {
    let address: Uri = headers.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
    Some(address.path_and_query()?.to_string())
}

async fn text_of(page: Body) -> String {
    let bytes = axum::body::to_bytes(page, usize::MAX).await.unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}
