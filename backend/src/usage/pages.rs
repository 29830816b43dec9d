use std::collections::BTreeSet;

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query},
    response::Response,
    routing::get,
};
use hpc_portal_base::clock;
use hpc_portal_frontend::{bars, state_badge};
use hpc_portal_shared::{job::Job, submission::Cost, urls, words};

use super::{Choice, history::Run, report::Report, utilisation, utilisation::Period};
use crate::{
    app::App,
    identity::Viewer,
    islands,
    web::{AppError, Shell, page, paging::Paging},
};

const PER_PAGE: usize = 50;

pub fn router() -> Router<App> {
    Router::new()
        .route("/usage", get(usage))
        .route("/systems/{system}/utilisation", get(show_utilisation))
}

#[derive(Template)]
#[template(path = "usage/usage.html")]
struct Usage {
    shell: Shell,
    choice: Choice,
    projects: BTreeSet<String>,
    report: Report,
    charts: Vec<String>,
    runs: Vec<Run>,
    paging: Paging,
    csv_url: String,
}

/// A little is not nothing.
fn amount(value: &f64) -> String {
    if *value > 0.0 && *value < 0.005 { "<0.01".to_owned() } else { words::figure(*value) }
}

fn badge(job: &Job) -> String {
    islands::render(|| state_badge(job))
}

async fn usage(
    shell: Shell,
    viewer: Viewer,
    Query(mut choice): Query<Choice>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    let mut report = Report::read(&shell, &viewer.person, &choice).await?;
    let (runs, total) = report.runs(&viewer.person, paging.wanted(PER_PAGE)).await;
    paging.count(total, PER_PAGE);
    (choice.from, choice.to) =
        (report.days[0].name.clone(), report.days[report.days.len() - 1].name.clone());
    let chart = |title: &str, part: fn(&Cost) -> f64| {
        let days: Vec<(String, Option<f64>)> =
            report.days.iter().map(|day| (day.name.clone(), Some(part(&day.used)))).collect();
        (part(&report.total) > 0.0).then(|| islands::render(|| bars(title, 0.0, &days)))
    };
    let charts = [
        chart("Core-hours each day", |it| it.core_hours),
        chart("GPU-hours each day", |it| it.gpu_hours),
        chart(&format!("Cost each day, in {}", report.total.currency), |it| {
            it.units.unwrap_or(0.0)
        }),
    ];
    Ok(page(&Usage {
        csv_url: format!(
            "/api/v1/history.csv?{}",
            serde_urlencoded::to_string(&choice).unwrap_or_default()
        ),
        projects: report.standings.iter().map(|it| it.project.clone()).collect(),
        charts: charts.into_iter().flatten().collect(),
        runs,
        shell,
        choice,
        report,
        paging,
    }))
}

#[derive(Template)]
#[template(path = "usage/utilisation.html")]
struct Busy {
    shell: Shell,
    system: String,
    /// Why nothing is being measured.
    hidden: Option<String>,
    charts: Vec<String>,
}

async fn show_utilisation(shell: Shell, Path(system): Path<String>) -> Result<Response, AppError> {
    let all = utilisation::read(&shell.app, &system).await?;
    let mut charts = Vec::new();
    for (periods, span, format) in
        [(&all.hours, "last 48 hours", "%-d %b, %H:%M %Z"), (&all.days, "last 30 days", "%-d %b")]
    {
        let chart = |what: &str, part: fn(&Period) -> Option<f64>| {
            let label = |it: &Period| {
                clock::local(it.start, &shell.site().zone).strftime(format).to_string()
            };
            let values: Vec<(String, Option<f64>)> =
                periods.iter().map(|it| (label(it), part(it))).collect();
            values.iter().any(|(_, value)| value.is_some()).then(|| {
                islands::render(|| bars(&format!("{what} in use (%), {span}"), 100.0, &values))
            })
        };
        charts.extend(
            [chart("Cores", |it| it.cores_percent), chart("GPUs", |it| it.gpus_percent)]
                .into_iter()
                .flatten(),
        );
    }
    let hidden = shell.app.cluster(&system)?.snapshot().hidden.notice();
    Ok(page(&Busy { shell, system, hidden, charts }))
}
