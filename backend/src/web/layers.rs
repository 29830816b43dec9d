//! What happens to every request before its handler runs, and to its response afterwards.

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{Method, StatusCode},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use tower_http::catch_panic::CatchPanicLayer;
use tracing::{Instrument, Span};

use super::{
    AppError, Shell, body_limit, callers, compression, done,
    error::{self, sign_in_and_reload},
    forms, headers, large_bodies, refused_form, visitor_pages,
};
use crate::{app::App, failure::Failure, identity::Viewer};

/// Joins all routes. Those in `bare` get no viewer and no page shell, so they need no database.
pub fn wrap(app: &App, framed: Router<App>, bare: Router<App>) -> Router {
    let not_found =
        async || AppError::from(Failure::not_found("There is nothing at this address."));
    let on_panic =
        |_panic| AppError::from(Failure::internal(&"a handler panicked")).into_response();

    framed
        .fallback(not_found)
        .layer(DefaultBodyLimit::max(body_limit::SMALL as usize))
        .layer(CatchPanicLayer::custom(on_panic))
        .layer(middleware::from_fn_with_state(app.clone(), frame))
        .merge(bare)
        .layer(middleware::from_fn_with_state(app.clone(), headers::protect))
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
        let takes_gzip = compression::accepts(request.headers(), "gzip");
        let response = refused_form::serve(routes, request).instrument(span()).await;
        compression::compress(response, takes_gzip).await
    };

    visitor_pages::serve(app, request, from_routes).await
}

/// Finds out who asks, and turns any error into a page or, under `/api/`, into JSON.
async fn frame(State(app): State<App>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let is_api = parts.uri.path().starts_with("/api/");
    let admitted = match callers::identify(&app, &mut parts, is_api).await {
        Ok(()) if !is_api => forms::refuse_cross_site(&app, &parts),
        identified => identified,
    };
    let generation = parts.extensions.get().and_then(|it: &Viewer| it.content_generation);
    let site = app.content.at(&app.db, generation).await;
    let admitted = admitted.and(site.map(|site| drop(parts.extensions.insert(site))));
    let shell = Shell::new(&app, &parts);
    let is_form = parts.method == Method::POST
        && !["/api/", "/live/", "/auth/"].iter().any(|start| parts.uri.path().starts_with(start));
    let shows_outcome = shell.outcome.is_some();

    let response = match admitted {
        Ok(()) if shell.viewer.is_some() => next.run(Request::from_parts(parts, body)).await,
        Ok(()) => {
            let body = large_bodies::at_a_fair_pace(body, app.config.server.timeout());
            next.run(Request::from_parts(parts, body)).await
        }
        Err(failure) => AppError::from(failure).into_response(),
    };

    // Being sent to sign in would lose the form.
    let response = match response.extensions().get::<AppError>().map(|error| error.status) {
        Some(StatusCode::UNAUTHORIZED) if is_form => {
            AppError::from(sign_in_and_reload()).into_response()
        }
        _ => response,
    };
    let response = body_limit::name_limit(body_limit::SMALL, response);
    let response = done::carry(&app.config, response, shows_outcome);
    error::present(response, is_api, shell).await
}
