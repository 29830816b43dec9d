//! The plain-text answers for load balancers and for Prometheus.

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use hpc_portal_base::secret;

use crate::{
    app::App,
    operations::{
        metrics,
        readiness::{self, Readiness},
    },
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub async fn show_readiness(State(app): State<App>) -> (StatusCode, String) {
    match readiness::check(&app).await {
        Readiness::Ready(lines) => (StatusCode::OK, lines),
        Readiness::NotReady(lines) => (StatusCode::SERVICE_UNAVAILABLE, lines),
    }
}

pub async fn show_metrics(State(app): State<App>, headers: HeaderMap) -> Response {
    let Some(token) = &app.config.server.metrics_token else {
        let message = "Metrics are off until server.metrics_token is set.\n";
        return (StatusCode::NOT_FOUND, message).into_response();
    };

    let has_token = bearer_token(&headers).is_some_and(|sent| secret::equal(sent, token.expose()));
    if !has_token {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        let message = "Send server.metrics_token as a bearer token.\n";
        return (StatusCode::UNAUTHORIZED, challenge, message).into_response();
    }

    let body = metrics::render(&app).await;
    ([(header::CONTENT_TYPE, OPEN_METRICS)], body).into_response()
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")
}
