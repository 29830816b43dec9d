//! What all features share: the router, errors, forms, headers and the page shell.

mod api;
pub mod assets;
mod body_limit;
mod compression;
pub mod cookies;
mod done;
mod encoded;
mod error;
mod forms;
mod headers;
pub mod islands;
mod large_bodies;
mod page_zone;
pub mod paging;
mod pieces;
pub mod record_form;
mod refused_form;
pub mod server;
mod shell;
mod visitor_pages;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{Method, StatusCode},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{MethodRouter, any},
};
pub use body_limit::{BodyLimit, body_limit, import_body_limit, text_body_limit, within_limit};
pub use done::{Done, done};
pub use error::AppError;
pub use forms::{Fields, FileForm, PostedForm, TextsForm, VerifiedForm, verify_first_part};
pub use large_bodies::{LargeBodies, Senders};
pub use refused_form::Typed;
pub use shell::{Preview, Shell, page};
use tower_http::catch_panic::CatchPanicLayer;
use tracing::Instrument;
pub use visitor_pages::VisitorPages;

use crate::{
    access, admin,
    app::App,
    audit, auth, benchmarks, calendar, demo, docs, feeds, files, health, home, job_templates, jobs,
    media, news, nodes, notices,
    operations::{self, requests::Visit},
    outbox, people, search, software, storage, systems, usage,
};

/// A kept page is sent before any route or layer runs.
pub fn service(app: &App) -> MethodRouter {
    let (app, routes) = (app.clone(), routes(app));
    any(move |request: Request| {
        let (app, routes) = (app.clone(), routes.clone());
        async move {
            let visit = Visit::begin(&app, &request);
            let answer = async |request: Request| {
                let takes_gzip = compression::accepts(request.headers(), "gzip");
                let response = refused_form::serve(&routes, request).instrument(visit.span()).await;
                compression::compress(response, takes_gzip).await
            };
            let response = visitor_pages::serve(&app, request, answer).await;
            visit.end(&app, response)
        }
    })
}

fn routes(app: &App) -> Router {
    Router::new()
        .merge(home::router())
        .merge(systems::router())
        .merge(jobs::router(app))
        .merge(job_templates::router().layer(jobs::script_body_limit(app)))
        .merge(nodes::router())
        .merge(usage::router())
        .merge(health::router(app))
        .merge(benchmarks::router(app))
        .merge(feeds::router())
        .merge(access::router())
        .merge(files::router(app))
        .merge(storage::router(app))
        .merge(notices::router())
        .merge(docs::router())
        .merge(news::router())
        .merge(calendar::router())
        .merge(software::router())
        .merge(search::router())
        .merge(media::router())
        .merge(admin::router(app))
        .merge(auth::router())
        .merge(people::pages::router())
        .merge(audit::reading::router())
        .merge(outbox::pages::router())
        .merge(demo::router())
        .merge(api::router(app))
        .fallback(async || AppError::not_found("There is nothing at this address."))
        .layer(DefaultBodyLimit::max(body_limit::SMALL as usize))
        .layer(CatchPanicLayer::custom(|_| {
            AppError::internal(&"a handler panicked").into_response()
        }))
        .layer(middleware::from_fn_with_state(app.clone(), frame))
        .merge(assets::router())
        .merge(operations::router())
        .layer(middleware::from_fn_with_state(app.clone(), headers::protect))
        .with_state(app.clone())
}

/// Finds out who asks, and turns any error into a page or, under `/api/`, into JSON.
async fn frame(State(app): State<App>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let is_api = parts.uri.path().starts_with("/api/");
    let admitted = match auth::identify(&app, &mut parts, is_api).await {
        Ok(()) if !is_api => forms::refuse_cross_site(&app, &parts),
        identified => identified,
    };
    let generation = parts.extensions.get().and_then(|it: &auth::Viewer| it.content_generation);
    let site = app.published_at(generation).await;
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
        Err(error) => error.into_response(),
    };

    // Being sent to sign in would lose the form.
    let response = match response.extensions().get::<AppError>().map(|error| error.status) {
        Some(StatusCode::UNAUTHORIZED) if is_form => AppError::sign_in_and_reload().into_response(),
        _ => response,
    };
    let response = body_limit::name_limit(body_limit::SMALL, response);
    let response = done::carry(&app.config, response, shows_outcome);
    error::present(response, is_api, shell).await
}
