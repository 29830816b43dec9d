//! The page of a system's benchmarks: its charts, latest results and runs.

use std::{cmp::Reverse, collections::BTreeSet};

use askama::Template;
use axum::{
    extract::{Path, Query},
    response::Response,
};
use hpc_portal_api_types::{
    benchmarks::{Trend, Verdict},
    people::Role,
};
use hpc_portal_base::{config::Suite, workers};
use hpc_portal_frontend::chart_with_csv;
use hpc_portal_shared::{names::SystemName, words};

use super::run::{MAX_CHARTS_PER_PAGE, time_text};
use crate::{
    app::App,
    benchmarks::{
        charts::{self, Figure, Side},
        comparison::{self, ChartQuery},
        run::Run,
        store, trends,
    },
    islands,
    web::{AppError, Shell, page, paging::Paging},
};

const MAX_HIGHLIGHTS: usize = 3;
const MAX_LISTED_TRENDS: usize = 100;
const RUNS_PER_PAGE: usize = 20;

#[derive(Template)]
#[template(path = "benchmarks/system.html")]
struct SystemPage {
    shell: Shell,
    system: SystemName,
    query: ChartQuery,
    comparisons: Vec<ComparisonOption>,
    /// The titles of the tests to choose from.
    tests: BTreeSet<String>,
    trends: Vec<Trend>,
    charts: Vec<String>,
    charts_left_out: usize,
    runs: Vec<Run>,
    paging: Paging,
}

impl SystemPage {
    /// The few regressions that are named above the charts.
    fn regressions(&self) -> impl Iterator<Item = &Trend> {
        self.trends.iter().filter(|trend| trend.verdict == Verdict::Regressed).take(MAX_HIGHLIGHTS)
    }

    /// The suites that can be run on this system, each with its name.
    fn suites(&self) -> Vec<(&String, &Suite)> {
        match self.shell.app.clusters.get(&self.system) {
            Some(cluster) => cluster.settings.benchmarks.iter().collect(),
            None => Vec::new(),
        }
    }
}

pub(super) async fn show(
    shell: Shell,
    Path(system): Path<SystemName>,
    Query(query): Query<ChartQuery>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let mut runs = store::list(&shell.app.db, &system).await?;
    if let Some(other) = query.other_system() {
        shell.require_system(&other)?;
    }

    let figures = comparison::figures(&shell.app, &shell.published, &system, &runs, &query).await?;
    let mut trends = workers::run(|| trends::latest(&runs)).await;
    let comparisons = comparison_options(&shell, &system).await?;

    let tests = trends.iter().map(|trend| trend.measure.title.clone()).collect();
    trends.retain(|trend| query.includes_test(&trend.measure.title));
    trends.truncate(MAX_LISTED_TRENDS);

    let shown_figures = figures.iter().take(MAX_CHARTS_PER_PAGE);
    let charts = shown_figures.map(|figure| draw(&system, &query.compare, figure)).collect();
    let charts_left_out = figures.len().saturating_sub(MAX_CHARTS_PER_PAGE);

    runs.reverse();
    let runs = paging.cut(runs, RUNS_PER_PAGE);

    Ok(page(&SystemPage {
        shell,
        system,
        query,
        comparisons,
        tests,
        trends,
        charts,
        charts_left_out,
        runs,
        paging,
    }))
}

/// One of the things that a system can be compared with.
struct ComparisonOption {
    /// The value for the query's `compare`.
    value: String,
    label: String,
}

async fn comparison_options(
    shell: &Shell,
    system: &SystemName,
) -> sqlx::Result<Vec<ComparisonOption>> {
    let Shell { app, published, .. } = shell;
    let mut options = Vec::new();

    for other in comparison::comparable_systems(app, published, system).await? {
        options.push(ComparisonOption {
            value: format!("system:{other}"),
            label: format!("With {}", published.system_name(&other)),
        });
    }

    for (id, event) in comparison::comparable_events(app, published, system) {
        options.push(ComparisonOption {
            value: format!("event:{id}"),
            label: format!("Before and after {}, {}", event.title, shell.day(event.start)),
        });
    }
    Ok(options)
}

/// What a system's own page shows of its benchmarks.
#[derive(Default)]
pub struct Highlights {
    /// The first few charts, as HTML.
    pub charts: Vec<String>,
    /// A few of the latest results, worst first, and no two of the same test.
    pub trends: Vec<Trend>,
}

pub async fn highlights(app: &App, system: &SystemName) -> sqlx::Result<Highlights> {
    let runs = store::list(&app.db, system).await?;
    if runs.is_empty() {
        return Ok(Highlights::default());
    }

    let figures = workers::run(|| charts::figures(&[Side::unlabelled(&runs)])).await;
    let charts = figures.iter().take(MAX_HIGHLIGHTS).map(|figure| draw(system, "", figure));

    let mut trends = workers::run(|| trends::latest(&runs)).await;
    trends.sort_by_key(|trend| (trend.verdict, Reverse(trend.time)));

    let mut titles = BTreeSet::new();
    trends.retain(|trend| titles.insert(trend.measure.title.clone()));
    trends.truncate(MAX_HIGHLIGHTS);

    Ok(Highlights { charts: charts.collect(), trends })
}

/// Renders a chart, with a link to its points as CSV.
fn draw(system: &SystemName, compare: &str, figure: &Figure) -> String {
    let parameters = [("chart", figure.id.as_str()), ("compare", compare)];
    let query = serde_urlencoded::to_string(parameters).unwrap_or_default();
    let csv_url = format!("/api/v1/systems/{system}/benchmarks.csv?{query}");

    islands::render(|| chart_with_csv(&figure.chart, Some(csv_url)))
}
