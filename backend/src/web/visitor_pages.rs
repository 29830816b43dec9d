//! A cache of the pages that are the same for every visitor. A change of content ends an entry.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use axum::{
    body::{Body, Bytes},
    extract::Request,
    http::{Extensions, HeaderMap, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use moka::{policy::EvictionPolicy, sync::Cache};

use super::{cookies, encoded::Encoded};
use crate::{app::App, identity::lookups};

/// Pages also hold live figures and banners, so they are rendered again after this long.
const LIFETIME: Duration = Duration::from_secs(1);
const MAX_CACHED_BYTES: u64 = 8 << 20;

struct CachedPage {
    /// The generation of the published content that the page shows.
    generation: i64,
    rendered_at: Instant,
    is_being_renewed: AtomicBool,
    headers: HeaderMap,
    extensions: Extensions,
    body: Arc<Encoded>,
}

impl CachedPage {
    fn answer(&self, request: &HeaderMap) -> Response {
        let mut response = self.body.answer(request, self.headers.clone());
        *response.extensions_mut() = self.extensions.clone();
        response
    }

    fn weight(&self) -> u32 {
        self.body.plain().len().try_into().unwrap_or(u32::MAX)
    }
}

/// The cached pages, by their paths.
///
/// An entry stays after its `LIFETIME`, so that a page that comes out the same is compressed once.
pub struct VisitorPages {
    pages: Cache<String, Arc<CachedPage>>,
}

impl Default for VisitorPages {
    fn default() -> Self {
        let pages = Cache::builder()
            .max_capacity(MAX_CACHED_BYTES)
            .weigher(|_path, page: &Arc<CachedPage>| page.weight())
            .eviction_policy(EvictionPolicy::lru())
            .build();

        Self { pages }
    }
}

impl VisitorPages {
    /// The page to send, or `None` if the caller is to render it.
    fn find(&self, path: &str, generation: i64) -> Option<Arc<CachedPage>> {
        let page = self.pages.get(path)?;
        if page.generation != generation {
            return None;
        }

        let age = page.rendered_at.elapsed();
        if age < LIFETIME {
            return Some(page);
        }

        // One request renders a page that has grown old. The others go on with it meanwhile.
        let is_being_renewed = page.is_being_renewed.swap(true, Ordering::Relaxed);
        (is_being_renewed && age < LIFETIME * 2).then_some(page)
    }

    /// Compresses a page's body, unless the cache has the same body for that path.
    fn encode(&self, path: &str, plain: Bytes) -> Arc<Encoded> {
        if let Some(previous) = self.pages.get(path)
            && *previous.body.plain() == plain
        {
            return previous.body.clone();
        }
        Arc::new(Encoded::new(plain, None))
    }
}

fn is_for_everyone(app: &App, request: &Request) -> bool {
    let mut segments = request.uri().path().split('/').skip(1);
    let is_content = match segments.next() {
        Some("" | "docs" | "news") => true,
        Some("systems") => segments.count() <= 1,
        _ => false,
    };

    is_content
        && request.method() == Method::GET
        && request.uri().query().is_none()
        && cookies::get(&app.config, request.headers(), lookups::COOKIE).is_none()
}

/// Answers from the cache where it can, and by `render` otherwise.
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

    let cache = app.features.get::<VisitorPages>();
    if let Some(page) = cache.find(request.uri().path(), generation) {
        return page.answer(request.headers());
    }

    // Without its headers, nothing of this visitor's can reach the page.
    let request_headers = std::mem::take(request.headers_mut());
    let path = request.uri().path().to_owned();
    let rendered_at = Instant::now();

    let (mut parts, body) = render(request).await.into_parts();
    if parts.status != StatusCode::OK || parts.headers.contains_key(header::SET_COOKIE) {
        return Response::from_parts(parts, body);
    }
    let Ok(plain) = axum::body::to_bytes(body, usize::MAX).await else {
        return (StatusCode::INTERNAL_SERVER_ERROR, Body::empty()).into_response();
    };

    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    parts.headers.insert(header::VARY, HeaderValue::from_static("cookie"));

    let page = Arc::new(CachedPage {
        generation,
        rendered_at,
        is_being_renewed: AtomicBool::new(false),
        headers: parts.headers,
        extensions: parts.extensions,
        body: cache.encode(&path, plain),
    });
    cache.pages.insert(path, page.clone());

    page.answer(&request_headers)
}
