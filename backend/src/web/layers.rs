//! What happens to every request before its handler runs, and to its response afterwards.

use std::panic::AssertUnwindSafe;

use axum::{
    Router,
    extract::{DefaultBodyLimit, MatchedPath, Request, State},
    http::{Method, StatusCode, request::Parts},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use futures_util::FutureExt;
use tracing::{Instrument, Span};

use super::{
    AppError, Shell, body_limit, compression, credentials, cross_site, done, error_response,
    headers, lapsed, large_bodies, refused_form, visitor_pages,
};
use crate::{app::App, failure::Failure, identity::Viewer};

/// Joins all routes. Those in `bare` get no viewer and no page shell, so they need no database.
pub fn wrap(app: &App, framed: Router<App>, bare: Router<App>) -> Router {
    let not_found =
        async || AppError::from(Failure::not_found("There is nothing at this address."));

    // Each layer costs every request several allocations, so `frame` does the work of four.
    framed
        .fallback(not_found)
        .layer(middleware::from_fn_with_state(app.clone(), frame))
        .merge(bare.layer(middleware::from_fn_with_state(app.clone(), only_protect)))
        .with_state(app.clone())
}

/// Answers a request. A visitor's cached page is sent before any route or layer runs.
pub async fn answer(
    app: &App,
    routes: &Router,
    request: Request,
    span: impl Fn() -> Span,
) -> Response {
    let from_routes = async |request: Request| {
        let accepts_gzip = compression::accepts(request.headers(), "gzip");
        let response = refused_form::serve(routes, request).instrument(span()).await;
        compression::compress(response, accepts_gzip).await
    };

    visitor_pages::serve(app, request, from_routes).await
}

async fn only_protect(State(app): State<App>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    headers::protect(&app.config, route, next.run(request).await)
}

/// Finds out who asks, and turns any error into a page or, under `/api/`, into JSON.
async fn frame(State(app): State<App>, request: Request, next: Next) -> Response {
    let (mut parts, mut body) = request.into_parts();
    let is_api = parts.uri.path().starts_with("/api/");
    let is_form = is_posted_form(&parts);
    let route = parts.extensions.get::<MatchedPath>().cloned();

    // The site is attached to a refused request too, because the error page shows parts of it.
    let admitted = admit(&app, &mut parts, is_api).await;
    let attached = attach_site(&app, &mut parts).await;
    let shell = Shell::new(&app, &parts);

    let mut response = match admitted.and(attached) {
        Ok(()) => {
            if shell.viewer.is_none() {
                body = large_bodies::enforce_min_speed(body, app.config.server.timeout());
            }
            run_handler(Request::from_parts(parts, body), next).await
        }
        Err(failure) => AppError::from(failure).into_response(),
    };

    // Being sent to sign in would lose the form.
    if is_form && asks_to_sign_in(&response) {
        response = AppError::from(lapsed::sign_in_and_reload()).into_response();
    }

    let response = body_limit::state_limit(body_limit::MAX_SMALL_BYTES, response);
    let response = done::update_cookie(&app.config, response, shell.outcome.is_some());
    let response = error_response::render(response, is_api, shell).await;
    headers::protect(&app.config, route, response)
}

/// Runs the handler with the usual limit on the body. A panic becomes an error.
async fn run_handler(mut request: Request, next: Next) -> Response {
    DefaultBodyLimit::max(body_limit::MAX_SMALL_BYTES as usize).apply(&mut request);

    let outcome = AssertUnwindSafe(next.run(request)).catch_unwind().await;
    outcome.unwrap_or_else(|_| {
        AppError::from(Failure::internal(&"a handler panicked")).into_response()
    })
}

/// Attaches the viewer to the request. Refuses a bad token, and a form from another site.
async fn admit(app: &App, request: &mut Parts, is_api: bool) -> Result<(), Failure> {
    credentials::identify(app, request, is_api).await?;

    if !is_api {
        cross_site::check(&app.config, request)?;
    }
    Ok(())
}

/// Attaches what is published to the request.
async fn attach_site(app: &App, request: &mut Parts) -> Result<(), Failure> {
    let viewer = request.extensions.get::<Viewer>();
    let generation = viewer.and_then(|viewer| viewer.content_generation);

    let site = app.content.at(&app.db, generation).await?;
    request.extensions.insert(site);
    Ok(())
}

/// Whether the request is a form from a page, other than those that sign in and out.
fn is_posted_form(request: &Parts) -> bool {
    let path = request.uri.path();

    request.method == Method::POST
        && !["/api/", "/live/", "/auth/"].iter().any(|prefix| path.starts_with(prefix))
}

fn asks_to_sign_in(response: &Response) -> bool {
    let error = response.extensions().get::<AppError>();
    error.is_some_and(|error| error.status == StatusCode::UNAUTHORIZED)
}
