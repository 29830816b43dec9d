//! Whether each system, its scheduler and its storage are up, now and by day.

use std::collections::HashMap;

use askama::Template;
use axum::{Router, response::Response, routing::get};
use hpc_portal_base::clock;
use hpc_portal_probe::judge;
use hpc_portal_shared::{health::Severity, words};
use jiff::Span;
use serde::Serialize;
use utoipa::ToSchema;

use super::{monitor::Watched, reports::Source};
use crate::{
    app::App,
    content::Published,
    failure::Failure,
    health::Monitor,
    web::{AppError, Shell, page},
};

const DAYS: i32 = 90;
/// Fewer nodes than this tell only of themselves, unless the system has no more.
const FEWEST_WITNESSES: u64 = 3;

pub(super) fn router() -> Router<App> {
    Router::new().route("/status", get(show))
}

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Down,
    Degraded,
    Unknown,
    Up,
}

impl Service {
    /// A few broken nodes are normal on a large system.
    fn of(working: u64, all: u64) -> Self {
        match working {
            _ if all == 0 => Self::Unknown,
            0 => Self::Down,
            _ if working * 10 < all * 9 => Self::Degraded,
            _ => Self::Up,
        }
    }

    pub fn label(self) -> &'static str {
        ["Down", "Degraded", "Unknown", "Up"][self as usize]
    }

    pub fn tone(self) -> &'static str {
        ["bad", "caution", "unknown", "good"][self as usize]
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = SystemPart)]
pub struct Part {
    /// `scheduler`, `nodes`, or a storage tier's mount point.
    pub id: String,
    pub state: Service,
    pub detail: String,
    /// The share of the measured time that it was not down.
    uptime_percent: Option<f64>,
    days: Vec<Day>,
    /// Its state counts towards its uptime. A paste tells of one moment, so it does not.
    #[serde(skip)]
    is_measured: bool,
    /// Its state counts towards the system's.
    #[serde(skip)]
    speaks_for_system: bool,
}

impl Part {
    fn new(id: &str, state: Service, detail: String) -> Self {
        let is_known = state != Service::Unknown;
        Self {
            id: id.to_owned(),
            state,
            detail,
            uptime_percent: None,
            days: Vec::new(),
            is_measured: is_known,
            speaks_for_system: is_known,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = UptimeDay)]
struct Day {
    date: String,
    /// The worst that was seen.
    state: Service,
    uptime_percent: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct SystemUptime {
    system: String,
    name: String,
    state: Service,
    parts: Vec<Part>,
}

/// For a system without Slurm. `recorded` is how many nodes its record has, or 0.
fn nodes_by_reports(app: &App, watched: &Watched, recorded: u64) -> Part {
    // An acknowledged fault is still a fault.
    let mut worst: HashMap<&str, Severity> = HashMap::new();
    for event in &watched.open {
        let severity = worst.entry(&event.finding.node).or_insert(Severity::Healthy);
        *severity = event.finding.severity.min(*severity);
    }

    let checked: Vec<(Source, Severity)> = watched
        .reports
        .iter()
        .filter(|(_, report)| report.is_current(&app.config))
        .map(|(node, report)| {
            (report.source, worst.get(node.as_str()).copied().unwrap_or(Severity::Healthy))
        })
        .filter(|(_, severity)| *severity != Severity::Unknown)
        .collect();
    let known = checked.len() as u64;
    let probed = checked.iter().filter(|(source, _)| *source == Source::Probe).count() as u64;
    let faulty = checked.iter().filter(|(_, severity)| *severity == Severity::Fault).count() as u64;

    let all = recorded.max(watched.reports.len() as u64);
    let are_enough = |count: u64| count * 2 >= all && count >= fewest_witnesses(recorded);
    // People paste for the nodes that they suspect, which may be any share of a system of unknown size.
    let sample = if recorded > 0 { known } else { probed };

    let detail = format!("{} checked, {faulty} with a fault.", words::count(known, "node"));
    if !are_enough(sample) {
        return Part::new("nodes", Service::Unknown, format!("{detail} That is too few to tell."));
    }
    Part {
        is_measured: are_enough(probed),
        ..Part::new("nodes", Service::of(known - faulty, known), detail)
    }
}

fn fewest_witnesses(recorded: u64) -> u64 {
    if recorded == 0 { FEWEST_WITNESSES } else { recorded.min(FEWEST_WITNESSES) }
}

/// Empty for a system that has neither Slurm nor reports.
pub fn parts(app: &App, site: &Published, system: &str) -> Vec<Part> {
    let groups = site.systems.get(system).into_iter().flat_map(|record| &record.node_groups);
    let recorded: u64 = groups.filter_map(|group| group.nodes()).sum();
    let watched = app.features.get::<Monitor>().of(system);
    let mut parts = Vec::new();
    if let Some(cluster) = app.clusters.get(system) {
        let snapshot = cluster.snapshot();
        let status = snapshot.status(system, system);
        let nodes = status.load.map(|load| load.availability.nodes).unwrap_or_default();
        let working = nodes.total - nodes.unavailable;
        parts.push(Part::new(
            "scheduler",
            if status.outage.is_some() { Service::Down } else { Service::Up },
            status.outage.unwrap_or_else(|| "Slurm answers.".to_owned()),
        ));
        let detail = if nodes.total == 0 {
            snapshot.hidden.notice().unwrap_or_else(|| "Unknown until Slurm answers.".to_owned())
        } else {
            format!(
                "{} of {} in service.",
                words::grouped(working),
                words::count(nodes.total, "node")
            )
        };
        parts.push(Part::new("nodes", Service::of(working, nodes.total), detail));
    } else if !watched.reports.is_empty() {
        parts.push(nodes_by_reports(app, &watched, recorded));
    } else {
        return parts;
    }
    for tier in site.systems.get(system).iter().flat_map(|it| &it.storage) {
        let reports = watched
            .reports
            .values()
            .filter(|it| it.is_current(&app.config))
            .filter_map(|it| it.inventory.mounts.as_ref());
        let answers: Vec<bool> = reports
            .map(|mounts| {
                judge::mount_of(mounts, &tier.mount).is_some_and(|it| it.problem.is_none())
            })
            .collect();
        let working = answers.iter().filter(|it| **it).count() as u64;
        let all = answers.len() as u64;
        let detail = if all == 0 {
            "No node reports on it.".to_owned()
        } else {
            format!("Answers on {} of {}.", words::grouped(working), words::count(all, "node"))
        };
        let part = Part::new(&tier.mount, Service::of(working, all), detail);
        parts.push(Part { speaks_for_system: all >= fewest_witnesses(recorded), ..part });
    }
    parts
}

fn day(app: &App, ago: i32) -> String {
    clock::local(clock::now(), &app.config.site.zone)
        .date()
        .saturating_sub(Span::new().days(ago))
        .to_string()
}

pub(super) async fn record(app: &App) -> Result<(), Failure> {
    let site = app.published().await?;
    for system in app.system_slugs(&site) {
        for Part { id, state, .. } in
            parts(app, &site, &system).into_iter().filter(|part| part.is_measured)
        {
            let query = sqlx::query(
                "INSERT INTO uptime (system, part, day, up, degraded, down) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (system, part, day)
                 DO UPDATE SET up = uptime.up + $4, degraded = uptime.degraded + $5, down = uptime.down + $6",
            );
            let query = query.bind(&system.as_str()).bind(id).bind(day(app, 0));
            [Service::Up, Service::Degraded, Service::Down]
                .into_iter()
                .fold(query, |query, it| query.bind(i64::from(it == state)))
                .execute(&app.db)
                .await?;
        }
    }
    sqlx::query("DELETE FROM uptime WHERE day < $1").bind(day(app, 400)).execute(&app.db).await?;
    Ok(())
}

/// A tier that no one watches does not make the system unknown, but one that answers does not make it up.
fn overall(parts: &[Part]) -> Service {
    let telling = parts.iter().filter(|part| part.speaks_for_system);
    let states = parts.first().into_iter().chain(telling).map(|part| part.state);
    states.min().unwrap_or(Service::Unknown)
}

pub(super) async fn read(app: &App, site: &Published) -> sqlx::Result<Vec<SystemUptime>> {
    let dates: Vec<String> = (0..DAYS).rev().map(|ago| day(app, ago)).collect();
    let query =
        sqlx::query_as("SELECT system, part, day, up, degraded, down FROM uptime WHERE day >= $1")
            .bind(&dates[0]);
    let rows: Vec<(String, String, String, i64, i64, i64)> = query.fetch_all(&app.db).await?;
    let samples: HashMap<[&str; 3], [i64; 3]> =
        rows.iter().map(|it| ([&*it.0, &*it.1, &*it.2], [it.3, it.4, it.5])).collect();
    // Rounded down, so that an outage never shows as 100%.
    let percent = |[up, degraded, down]: [i64; 3]| {
        (10_000 * (up + degraded)).checked_div(up + degraded + down).map(|it| it as f64 / 100.0)
    };
    let mut systems: Vec<SystemUptime> = Vec::new();
    for system in app.system_slugs(site) {
        let mut parts = parts(app, site, &system);
        for part in &mut parts {
            let mut sum = [0_i64; 3];
            for date in &dates {
                let counts =
                    samples.get(&[&*system, &*part.id, &**date]).copied().unwrap_or_default();
                sum = [0, 1, 2].map(|index| sum[index] + counts[index]);
                let worst = [Service::Up, Service::Degraded, Service::Down]
                    .into_iter()
                    .zip(counts)
                    .rfind(|(_, count)| *count > 0);
                part.days.push(Day {
                    date: date.clone(),
                    state: worst.map_or(Service::Unknown, |it| it.0),
                    uptime_percent: percent(counts),
                });
            }
            part.uptime_percent = percent(sum);
        }
        systems.push(SystemUptime {
            name: site.system_name(&system).to_owned(),
            state: overall(&parts),
            system: system.into(),
            parts,
        });
    }
    Ok(systems)
}

#[derive(Template)]
#[template(path = "health/status.html")]
struct Status {
    shell: Shell,
    watched: Vec<SystemUptime>,
    others: Vec<SystemUptime>,
}

async fn show(shell: Shell) -> Result<Response, AppError> {
    let (others, watched) =
        read(&shell.app, &shell.published).await?.into_iter().partition(|it| it.parts.is_empty());
    Ok(page(&Status { shell, watched, others }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_degraded_below_nine_nodes_in_ten() {
        let states = [(0, 0), (0, 100), (89, 100), (90, 100)]
            .map(|(working, all)| Service::of(working, all).label());
        assert_eq!(states, ["Unknown", "Down", "Degraded", "Up"]);
    }
}
