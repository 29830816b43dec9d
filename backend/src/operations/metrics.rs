//! The portal's metrics, for Prometheus.

use std::time::Duration;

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

use super::store::{self, Backlog};
use crate::{
    app::App,
    content::{markdown, search},
};

/// A family of metrics that one label tells apart.
type ByOneLabel<Metric> = Family<[(&'static str, String); 1], Metric>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub struct RequestLabels {
    pub method: &'static str,
    /// The route's pattern, so that there are few values and none names a person.
    pub route: String,
    pub status: u16,
}

/// The counts and durations of the requests since the portal started.
pub struct Metrics {
    requests: Family<RequestLabels, Counter>,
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
    pub fn count_request(&self, labels: &RequestLabels, duration: Duration) {
        self.requests.get_or_create(labels).inc();
        self.durations.observe(duration.as_secs_f64());
    }
}

/// All metrics as they are now, in the OpenMetrics text format.
pub async fn render(app: &App) -> String {
    let mut registry = Registry::with_prefix("hpc_portal");
    register_requests(&mut registry, app.features.get());
    register_clusters(&mut registry, app);
    register_tasks(&mut registry, app);
    register_content(&mut registry);

    let backlog = store::backlog(&app.db).await;
    register_database(&mut registry, backlog);

    let mut body = String::new();
    text::encode(&mut body, &registry).ok();
    body
}

fn register_requests(registry: &mut Registry, metrics: &Metrics) {
    registry.register("requests", "Requests that were answered", metrics.requests.clone());
    registry.register(
        "request_duration_seconds",
        "The time until an answer began",
        metrics.durations.clone(),
    );
}

fn register_clusters(registry: &mut Registry, app: &App) {
    let is_up = ByOneLabel::<Gauge>::default();
    let read_at = ByOneLabel::<Gauge>::default();

    for (system, cluster) in &app.clusters {
        let label = [("system", system.to_string())];
        let snapshot = cluster.snapshot();
        is_up.get_or_create(&label).set(snapshot.outage().is_none().into());
        read_at.get_or_create(&label).set(snapshot.checked_at.unwrap_or_default().0);
    }

    registry.register("slurm_up", "Whether the data from Slurm is current", is_up);
    registry.register("slurm_read_timestamp_seconds", "When Slurm was last read", read_at);
}

fn register_tasks(registry: &mut Registry, app: &App) {
    let is_up = ByOneLabel::<Gauge>::default();
    let restarts = ByOneLabel::<Counter>::default();

    for (name, record) in app.tasks.records() {
        let label = [("task", name)];
        is_up.get_or_create(&label).set((!record.keeps_failing()).into());
        restarts.get_or_create(&label).inc_by(record.restarts);
    }

    registry.register("task_up", "0 for a background task that keeps failing", is_up);
    registry.register("task_restarts", "Panics of a background task", restarts);
}

fn register_content(registry: &mut Registry) {
    let texts_drawn = markdown::TEXTS_DRAWN.clone();
    registry.register("texts_drawn", "Markdown texts that were made HTML", texts_drawn);

    let pages_indexed = search::PAGES_INDEXED.clone();
    registry.register("pages_indexed", "Pages that were read for search", pages_indexed);
}

fn register_database(registry: &mut Registry, backlog: Option<Backlog>) {
    let is_up = ConstGauge::new(i64::from(backlog.is_some()));
    registry.register("database_up", "Whether the database answers", is_up);

    let Some(backlog) = backlog else { return };
    registry.register(
        "outbox_messages",
        "Mail and webhook calls that have not been taken",
        ConstGauge::new(backlog.outbox_messages),
    );
    registry.register(
        "submissions_in_doubt",
        "Submits whose outcome is unknown",
        ConstGauge::new(backlog.submissions_in_doubt),
    );
}
