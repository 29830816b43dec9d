//! The page that shows the latest results of every system.

use askama::Template;
use axum::response::Response;
use hpc_portal_api_types::benchmarks::Trend;
use hpc_portal_base::workers;
use hpc_portal_shared::names::SystemName;

use crate::{
    benchmarks::{store, trends},
    web::{AppError, Shell, page},
};

const MAX_TRENDS_PER_SYSTEM: usize = 20;

#[derive(Template)]
#[template(path = "benchmarks/overview.html")]
struct OverviewPage {
    shell: Shell,
    /// Worst first.
    results: Vec<(SystemName, Trend)>,
    /// The systems that have more results than are shown.
    cut_short: Vec<SystemName>,
}

pub(super) async fn show(shell: Shell) -> Result<Response, AppError> {
    let mut results = Vec::new();
    let mut cut_short = Vec::new();

    for system in shell.system_slugs() {
        let runs = store::list(&shell.app.db, &system).await?;
        let trends = workers::run(|| trends::latest(&runs)).await;

        if trends.len() > MAX_TRENDS_PER_SYSTEM {
            cut_short.push(system.clone());
        }
        let shown = trends.into_iter().take(MAX_TRENDS_PER_SYSTEM);
        results.extend(shown.map(|trend| (system.clone(), trend)));
    }

    results.sort_by_key(|(_, trend)| trend.verdict);
    Ok(page(&OverviewPage { shell, results, cut_short }))
}
