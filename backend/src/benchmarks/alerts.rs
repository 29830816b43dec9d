//! Telling staff when new runs confirm a regression, or end one.

use std::collections::BTreeSet;

use hpc_portal_api_types::benchmarks::{Measure, Trend, Verdict};
use hpc_portal_base::{config::Config, workers};
use hpc_portal_shared::{names::SystemName, urls};
use serde_json::json;
use sqlx::AnyConnection;

use super::{store, trends};
use crate::messages::outbox;

/// Sends an alert about what the new runs confirm or mend. Returns whether one calls for a repeat.
pub(super) async fn review_new_runs(
    db: &mut AnyConnection,
    config: &Config,
    system: &SystemName,
    new_ids: &BTreeSet<String>,
) -> sqlx::Result<bool> {
    let runs = store::list_in(db, system).await?;
    let (before, after) = workers::run(|| {
        let old_runs = runs.iter().filter(|run| !new_ids.contains(&run.id));
        (trends::latest(old_runs), trends::latest(&runs))
    })
    .await;

    let needs_repeat =
        after.iter().any(|trend| trend.verdict == Verdict::Suspect && new_ids.contains(&trend.run));

    let were_regressed: BTreeSet<Measure> =
        before.into_iter().filter(is_regressed).map(|trend| trend.measure).collect();
    let changed: Vec<Trend> = after
        .into_iter()
        .filter(|trend| is_regressed(trend) != were_regressed.contains(&trend.measure))
        .collect();

    send_alert(db, config, system, &changed).await?;
    Ok(needs_repeat)
}

/// Sends one alert for all trends that have regressed or recovered, if there are any.
async fn send_alert(
    db: &mut AnyConnection,
    config: &Config,
    system: &SystemName,
    changed: &[Trend],
) -> sqlx::Result<()> {
    let Some(worst) = changed.first() else { return Ok(()) };

    let url = config.url(&format!("{}/runs/{}", urls::benchmarks(system), worst.run));
    let news = if is_regressed(worst) { "regressed" } else { "recovered" };
    let lines: String = changed.iter().map(alert_line).collect();

    let subject = format!("{system}: a benchmark has {news}");
    let text = format!("{lines}{url}\n");
    let details = json!({ "kind": "benchmark", "system": system, "url": url, "trends": changed });
    outbox::alert(db, config, &subject, &text, details).await
}

fn alert_line(trend: &Trend) -> String {
    let news = if is_regressed(trend) { "Regressed" } else { "Recovered" };
    let Measure { title, unit, .. } = &trend.measure;
    let conditions = trend.measure.conditions();
    let value = trend.latest_rounded();
    let comparison = trend.comparison().unwrap_or_default();

    format!("{news}: {title} ({conditions}) is {value} {unit}, {comparison}.\n")
}

fn is_regressed(trend: &Trend) -> bool {
    trend.verdict == Verdict::Regressed
}
