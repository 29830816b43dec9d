//! How busy each system is. It is sampled at each poll, so it needs no accounting and shows no one's jobs.

use std::{pin::pin, sync::Arc};

use futures_util::StreamExt;
use hpc_portal_base::{clock, clock::HOUR};
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::{
    cluster::{Availability, Node},
    gres,
    timestamp::Timestamp,
};
use serde::Serialize;
use sqlx::AnyPool;
use utoipa::ToSchema;

use super::Choice;
use crate::{app::App, failure::Failure};

pub async fn record(app: App, cluster: Arc<Cluster>) {
    let mut polls = pin!(cluster.polls());
    while polls.next().await.is_some() {
        let snapshot = cluster.snapshot();
        if snapshot.layout_outage().is_none()
            && !snapshot.hidden.nodes
            && let Err(cause) = add_sample(&app.db, &cluster.system, &snapshot.nodes).await
        {
            tracing::warn!(%cause, "cannot record the utilisation");
        }
    }
}

async fn add_sample(db: &AnyPool, system: &str, nodes: &[Node]) -> sqlx::Result<()> {
    let all = Availability::of(nodes);
    let used = |amount: fn(&Node) -> u64| nodes.iter().map(amount).sum::<u64>();
    let query = sqlx::query(
        "INSERT INTO utilisation (system, hour, cores, used_cores, gpus, used_gpus) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (system, hour) DO UPDATE SET cores = utilisation.cores + $3, used_cores = utilisation.used_cores + $4,
         gpus = utilisation.gpus + $5, used_gpus = utilisation.used_gpus + $6",
    );
    let amounts = [
        all.cores.total,
        used(|node| node.used_cores),
        all.gpus.total,
        used(|node| gres::total(&node.used_gpus)),
    ];
    let query = query.bind(system).bind(clock::now().0 / HOUR * HOUR);
    amounts
        .into_iter()
        .fold(query, |query, amount| query.bind(amount as i64))
        .execute(db)
        .await
        .map(drop)
}

#[derive(sqlx_macros::FromRow)]
struct Sums {
    hour: i64,
    cores: i64,
    used_cores: i64,
    gpus: i64,
    used_gpus: i64,
}

#[derive(Serialize, ToSchema)]
pub struct Utilisation {
    pub hours: Vec<Period>,
    pub days: Vec<Period>,
}

/// The share that jobs held, of all that Slurm has, down or not. `null` when it was not measured.
#[derive(Serialize, ToSchema)]
#[schema(as = UtilisationPeriod)]
pub struct Period {
    pub start: Timestamp,
    pub cores_percent: Option<f64>,
    pub gpus_percent: Option<f64>,
}

pub async fn read(app: &App, system: &str) -> Result<Utilisation, Failure> {
    let days = Choice::default().days(&app.config.site.zone)?;
    let query = sqlx::query_as(
        "SELECT hour, cores, used_cores, gpus, used_gpus FROM utilisation WHERE system = $1 AND hour >= $2",
    );
    let sums: Vec<Sums> = query
        .bind(&app.cluster(system)?.system.as_str())
        .bind(days[0].start.0)
        .fetch_all(&app.db)
        .await?;
    let period = |start: Timestamp, end: Timestamp| {
        // Each hour weighs the same, however many samples it has.
        let percent = |part: fn(&Sums) -> (i64, i64)| {
            let inside = sums
                .iter()
                .filter(|it| (start.0..end.0).contains(&it.hour))
                .map(part)
                .filter(|(_, all)| *all > 0);
            let shares: Vec<f64> =
                inside.map(|(used, all)| 100.0 * used as f64 / all as f64).collect();
            (!shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64)
        };
        Period {
            start,
            cores_percent: percent(|it| (it.used_cores, it.cores)),
            gpus_percent: percent(|it| (it.used_gpus, it.gpus)),
        }
    };
    let hours = (0..48).rev().map(|ago| Timestamp((clock::now().0 / HOUR - ago) * HOUR));
    Ok(Utilisation {
        hours: hours.map(|start| period(start, start.plus(HOUR))).collect(),
        days: days.iter().map(|day| period(day.start, day.end)).collect(),
    })
}
