//! Pages that are the same for every visitor, kept until the content changes.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use axum::{
    body::Body,
    extract::Request,
    http::{Extensions, HeaderMap, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};

use super::{cookies, encoded::Encoded};
use crate::{app::App, identity::lookups};

/// Pages also hold live figures and banners, so they are rendered again after this long.
const LIFETIME: Duration = Duration::from_secs(1);
const MAX_BYTES: usize = 8 << 20;

#[derive(Clone)]
struct Kept {
    generation: i64,
    rendered: Instant,
    is_being_renewed: bool,
    head: Arc<(HeaderMap, Extensions)>,
    body: Arc<Encoded>,
}

impl Kept {
    fn answer(&self, asked: &HeaderMap) -> Response {
        let mut response = self.body.answer(asked, self.head.0.clone());
        *response.extensions_mut() = self.head.1.clone();
        response
    }
}

/// By path.
#[derive(Default)]
pub struct VisitorPages(Mutex<HashMap<String, Kept>>);

impl VisitorPages {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One request renders a page that has grown old. The others go on with it meanwhile.
    fn find(&self, path: &str, generation: i64) -> Option<Kept> {
        let mut all = self.lock();
        let kept = all.get_mut(path).filter(|it| it.generation == generation)?;
        let age = kept.rendered.elapsed();
        let is_usable = age < LIFETIME || (age < LIFETIME * 2 && kept.is_being_renewed);
        kept.is_being_renewed |= !is_usable;
        is_usable.then(|| kept.clone())
    }

    fn keep(&self, path: String, kept: Kept) {
        let mut all = self.lock();
        if all.values().map(|it| it.body.plain().len()).sum::<usize>() > MAX_BYTES {
            all.clear();
        }
        all.insert(path, kept);
    }
}

fn is_for_everyone(app: &App, request: &Request) -> bool {
    let mut steps = request.uri().path().split('/').skip(1);
    let is_content = match steps.next() {
        Some("" | "docs" | "news") => true,
        Some("systems") => steps.count() <= 1,
        _ => false,
    };
    is_content
        && request.method() == Method::GET
        && request.uri().query().is_none()
        && cookies::get(&app.config, request.headers(), lookups::COOKIE).is_none()
}

pub async fn serve(
    app: &App,
    mut request: Request,
    render: impl AsyncFnOnce(Request) -> Response,
) -> Response {
    if !is_for_everyone(app, &request) {
        return render(request).await;
    }
    let Ok(generation) = app.published().await.map(|site| site.generation) else {
        return render(request).await;
    };
    if let Some(kept) = app.features.get::<VisitorPages>().find(request.uri().path(), generation) {
        return kept.answer(request.headers());
    }
    // Without its headers, nothing of this visitor's can reach the page.
    let asked = std::mem::take(request.headers_mut());
    let path = request.uri().path().to_owned();
    let rendered = Instant::now();
    let (mut parts, body) = render(request).await.into_parts();
    if parts.status != StatusCode::OK || parts.headers.contains_key(header::SET_COOKIE) {
        return Response::from_parts(parts, body);
    }
    let Ok(plain) = axum::body::to_bytes(body, usize::MAX).await else {
        return (StatusCode::INTERNAL_SERVER_ERROR, Body::empty()).into_response();
    };
    let same = app.features.get::<VisitorPages>().lock().get(&path).map(|it| it.body.clone());
    let body = same
        .filter(|it| *it.plain() == plain)
        .unwrap_or_else(|| Arc::new(Encoded::new(plain, None)));
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    parts.headers.insert(header::VARY, HeaderValue::from_static("cookie"));
    let kept = Kept {
        generation,
        rendered,
        is_being_renewed: false,
        head: Arc::new((parts.headers, parts.extensions)),
        body,
    };
    app.features.get::<VisitorPages>().keep(path, kept.clone());
    kept.answer(&asked)
}
