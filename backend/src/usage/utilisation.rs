//! How busy each system is. It is sampled at each poll, so it needs no accounting and shows no
//! one's jobs.

use std::{ops::Range, pin::pin, sync::Arc};

use futures_util::StreamExt;
use hpc_portal_api_types::usage::{Utilisation, UtilisationPeriod};
use hpc_portal_base::clock::{self, HOUR};
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::{
    cluster::{Availability, Node},
    gres,
    names::SystemName,
    timestamp::Timestamp,
};

use super::{
    query::UsageQuery,
    store::{self, UtilisationRow},
};
use crate::{app::App, failure::Failure};

const HOURS_SHOWN: i64 = 48;

/// The task that stores a sample after each poll of a cluster.
pub async fn record(app: App, cluster: Arc<Cluster>) {
    let mut polls = pin!(cluster.polls());

    while polls.next().await.is_some() {
        let snapshot = cluster.snapshot();
        if snapshot.layout_outage().is_some() || snapshot.hidden.nodes {
            continue;
        }

        let sample = take_sample(&snapshot.nodes);
        if let Err(cause) = store::add_utilisation(&app.db, &cluster.system, &sample).await {
            tracing::warn!(%cause, "cannot record the utilisation");
        }
    }
}

fn take_sample(nodes: &[Node]) -> UtilisationRow {
    let availability = Availability::of(nodes);
    let used_cores: u64 = nodes.iter().map(|node| node.used_cores).sum();
    let used_gpus: u64 = nodes.iter().map(|node| gres::total(&node.used_gpus)).sum();

    UtilisationRow {
        hour: start_of_this_hour().0,
        cores: availability.cores.total as i64,
        used_cores: used_cores as i64,
        gpus: availability.gpus.total as i64,
        used_gpus: used_gpus as i64,
    }
}

fn start_of_this_hour() -> Timestamp {
    Timestamp(clock::now().0 / HOUR * HOUR)
}

/// A system's utilisation in each of the last 48 hours and 30 days.
pub(super) async fn read(app: &App, system: &SystemName) -> Result<Utilisation, Failure> {
    let days = UsageQuery::default().days(&app.config.site.zone)?;
    let cluster = app.cluster(system)?;
    let rows = store::utilisation_since(&app.db, &cluster.system, days[0].start).await?;

    let this_hour = start_of_this_hour();
    let hour_starts = (0..HOURS_SHOWN).rev().map(|hours_ago| this_hour.plus(-hours_ago * HOUR));

    Ok(Utilisation {
        hours: hour_starts.map(|start| summarise(&rows, start..start.plus(HOUR))).collect(),
        days: days.iter().map(|day| summarise(&rows, day.start..day.end)).collect(),
    })
}

fn summarise(rows: &[UtilisationRow], period: Range<Timestamp>) -> UtilisationPeriod {
    let hours: Vec<&UtilisationRow> =
        rows.iter().filter(|row| period.contains(&Timestamp(row.hour))).collect();

    UtilisationPeriod {
        start: period.start,
        cores_percent: mean_percent(hours.iter().map(|hour| (hour.used_cores, hour.cores))),
        gpus_percent: mean_percent(hours.iter().map(|hour| (hour.used_gpus, hour.gpus))),
    }
}

/// The mean share of `used` in `total`. Each hour weighs the same, however many samples it has.
fn mean_percent(hours: impl Iterator<Item = (i64, i64)>) -> Option<f64> {
    let percentages: Vec<f64> = hours
        .filter(|(_, total)| *total > 0)
        .map(|(used, total)| 100.0 * used as f64 / total as f64)
        .collect();

    if percentages.is_empty() {
        return None;
    }
    Some(percentages.iter().sum::<f64>() / percentages.len() as f64)
}
