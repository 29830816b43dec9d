//! A system's health as one reader may see it.

use std::collections::{BTreeMap, HashMap};

use hpc_portal_base::config::Config;
use hpc_portal_shared::{
    health::{Board, Check, Event, NodeHealth, Severity},
    timestamp::Timestamp,
};

use super::{findings, history, judging, monitor::Watched};
use crate::{app::App, content::Published, health::Monitor};

/// Load and the hottest GPU, for each node whose report is current.
pub(super) type Readings = BTreeMap<String, (Option<f64>, Option<f64>)>;

pub(super) fn readings(watched: &Watched, config: &Config) -> Readings {
    let current = watched.reports.iter().filter(|(_, report)| report.is_current(config));
    let hottest = |report: &super::reports::Report| {
        report.inventory.gpus.iter().flatten().filter_map(|gpu| gpu.celsius).reduce(f64::max)
    };
    current.map(|(node, report)| (node.clone(), (report.inventory.load, hottest(report)))).collect()
}

pub(super) fn now(app: &App, site: &Published, system: &str, is_staff: bool) -> Board {
    let watched = app.features.get::<Monitor>().of(system);
    let reported_at =
        watched.reports.values().map(|it| Timestamp(it.reported_at.0 / 60 * 60)).max();
    Board {
        reported_at,
        ..build(
            site,
            system,
            watched.reports.keys(),
            readings(&watched, &app.config),
            watched.open.clone(),
            is_staff,
        )
    }
}

pub(super) async fn at(
    app: &App,
    site: &Published,
    system: &str,
    time: Timestamp,
    is_staff: bool,
) -> sqlx::Result<Board> {
    let (reported_at, readings) = history::last_snapshot(&app.db, system, time).await?.unzip();
    let events = findings::during(&app.db, system, time, time).await?;
    Ok(Board {
        reported_at,
        ..build(site, system, std::iter::empty(), readings.unwrap_or_default(), events, is_staff)
    })
}

fn build<'a>(
    site: &Published,
    system: &str,
    reported: impl Iterator<Item = &'a String>,
    readings: Readings,
    mut events: Vec<Event>,
    is_staff: bool,
) -> Board {
    let mut states: BTreeMap<String, Severity> = BTreeMap::new();
    let recorded = site.systems.get(system).map(judging::named_nodes).unwrap_or_default();
    states.extend(
        recorded.into_keys().chain(reported.cloned()).map(|name| (name, Severity::Unknown)),
    );
    states.extend(readings.keys().map(|name| (name.clone(), Severity::Healthy)));
    let mut alike: HashMap<(Check, String), usize> = HashMap::new();
    for event in events.iter().filter(|it| it.finding.check == Check::Silent) {
        states.insert(event.finding.node.clone(), event.state());
    }
    for event in &events {
        let state = states.entry(event.finding.node.clone()).or_insert(Severity::Unknown);
        *state = event.state().min(*state);
        *alike.entry((event.finding.check, event.finding.title.clone())).or_default() += 1;
    }
    events.sort_by_cached_key(|it| {
        (it.state(), alike[&(it.finding.check, it.finding.title.clone())], it.finding.node.clone())
    });
    let node = |(name, state): (String, Severity)| {
        let (load, gpu_celsius) = readings.get(&name).copied().unwrap_or_default();
        NodeHealth { name, state, load, gpu_celsius }
    };
    let mut nodes: Vec<NodeHealth> = states.into_iter().map(node).collect();
    // So that node9 comes before node10.
    nodes.sort_by_cached_key(|it| {
        (it.name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned(), it.name.len())
    });
    Board {
        system: system.to_owned(),
        reported_at: None,
        nodes,
        findings: events.into_iter().map(|it| it.for_reader(is_staff)).collect(),
    }
}
