//! `/metrics`, for Prometheus.

use std::time::Duration;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use hpc_portal_base::secret;
use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{
    app::App,
    content::{markdown, search},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub struct Kind {
    pub method: &'static str,
    /// A route's pattern, so that there are few of them and none names a person.
    pub route: String,
    pub status: u16,
}

pub struct Metrics {
    requests: Family<Kind, Counter>,
    durations: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Histogram::new(exponential_buckets(0.001, 4.0, 8)),
        }
    }
}

impl Metrics {
    pub fn count(&self, kind: &Kind, took: Duration) {
        self.requests.get_or_create(kind).inc();
        self.durations.observe(took.as_secs_f64());
    }
}

pub async fn show(State(app): State<App>, headers: HeaderMap) -> Response {
    let Some(token) = &app.config.server.metrics_token else {
        return (StatusCode::NOT_FOUND, "Metrics are off until server.metrics_token is set.\n")
            .into_response();
    };
    let sent =
        headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
    if !sent.is_some_and(|sent| secret::equal(sent, token.expose())) {
        return (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Bearer")],
            "Send server.metrics_token as a bearer token.\n",
        )
            .into_response();
    }
    let mut body = String::new();
    text::encode(&mut body, &registry(&app).await).ok();
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], body)
        .into_response()
}

async fn registry(app: &App) -> Registry {
    let mut all = Registry::with_prefix("hpc_portal");
    all.register(
        "requests",
        "Requests that were answered",
        app.features.get::<Metrics>().requests.clone(),
    );
    all.register(
        "request_duration_seconds",
        "The time until an answer began",
        app.features.get::<Metrics>().durations.clone(),
    );

    let [up, read_at]: [Family<[(&str, String); 1], Gauge>; 2] = Default::default();
    for (system, cluster) in &app.clusters {
        let label = [("system", system.to_string())];
        let snapshot = cluster.snapshot();
        up.get_or_create(&label).set(snapshot.outage().is_none().into());
        read_at.get_or_create(&label).set(snapshot.checked_at.unwrap_or_default().0);
    }
    all.register("slurm_up", "Whether the data from Slurm is current", up);
    all.register("slurm_read_timestamp_seconds", "When Slurm was last read", read_at);

    let task_up: Family<[(&str, String); 1], Gauge> = Family::default();
    let task_restarts: Family<[(&str, String); 1], Counter> = Family::default();
    for (name, record) in app.tasks.records() {
        let label = [("task", name)];
        task_up.get_or_create(&label).set((!record.keeps_failing()).into());
        task_restarts.get_or_create(&label).inc_by(record.restarts);
    }
    all.register("task_up", "0 for a background task that keeps failing", task_up);
    all.register("task_restarts", "Panics of a background task", task_restarts);

    all.register(
        "texts_drawn",
        "Markdown texts that were made HTML",
        markdown::TEXTS_DRAWN.clone(),
    );
    all.register("pages_indexed", "Pages that were read for search", search::PAGES_INDEXED.clone());

    let waiting = sqlx::query_as("SELECT (SELECT COUNT(*) FROM outbox), (SELECT COUNT(*) FROM submissions WHERE state = 'unknown')").fetch_one(&app.db);
    let waiting: Option<(i64, i64)> =
        tokio::time::timeout(super::PATIENCE, waiting).await.ok().and_then(Result::ok);
    all.register(
        "database_up",
        "Whether the database answers",
        ConstGauge::new(i64::from(waiting.is_some())),
    );
    if let Some((letters, submissions)) = waiting {
        all.register(
            "outbox_messages",
            "Mail and webhook calls that have not been taken",
            ConstGauge::new(letters),
        );
        all.register(
            "submissions_in_doubt",
            "Submits whose outcome is unknown",
            ConstGauge::new(submissions),
        );
    }
    all
}
