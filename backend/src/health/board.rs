//! A system's health as one reader may see it, now or at a past time.

use std::collections::{BTreeMap, HashMap};

use hpc_portal_base::clock;
use hpc_portal_shared::{
    health::{Board, Check, Event, NodeHealth, Severity},
    names::SystemName,
    timestamp::Timestamp,
};
use jiff::tz::TimeZone;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    findings, judging,
    monitor::Monitor,
    store::{self, snapshots::Readings},
};
use crate::{app::App, content::Published, failure::Failure};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct TimeQuery {
    /// A past time, in RFC 3339. Without an offset, it is in the centre's zone.
    at: Option<String>,
}

impl TimeQuery {
    /// The time that is asked for. No time, or one that lies ahead, means the present.
    pub fn past_time(&self, zone: &TimeZone) -> Result<Option<Timestamp>, Failure> {
        let Some(text) = self.at.as_deref().filter(|text| !text.is_empty()) else {
            return Ok(None);
        };

        let time = clock::parse(text, zone)
            .ok_or_else(|| Failure::bad_request("Write the time as 2026-03-01T14:30.").at("at"))?;
        Ok((time <= clock::now()).then_some(time))
    }
}

/// The board at a past time, or without one the current board.
pub(super) async fn read(
    app: &App,
    site: &Published,
    system: &SystemName,
    past_time: Option<Timestamp>,
    is_staff: bool,
) -> sqlx::Result<Board> {
    let Some(time) = past_time else { return Ok(current(app, site, system, is_staff)) };

    let snapshot = store::snapshots::at(&app.db, system, time).await?;
    let events = findings::during(&app.db, system, time, time).await?;

    let observations = Observations {
        reported_at: snapshot.as_ref().map(|snapshot| snapshot.taken_at),
        reported_nodes: Vec::new(),
        readings: snapshot.map(|snapshot| snapshot.readings).unwrap_or_default(),
        events,
    };
    Ok(observations.into_board(site, system, is_staff))
}

pub(super) fn current(app: &App, site: &Published, system: &SystemName, is_staff: bool) -> Board {
    let health = app.features.get::<Monitor>().system(system);
    let newest_report = health.reports.values().map(|report| report.reported_at).max();

    let observations = Observations {
        reported_at: newest_report.map(start_of_minute),
        reported_nodes: health.reports.keys().cloned().collect(),
        readings: health.readings(&app.config),
        events: health.open_findings.clone(),
    };
    observations.into_board(site, system, is_staff)
}

fn start_of_minute(time: Timestamp) -> Timestamp {
    Timestamp(time.0 / 60 * 60)
}

/// What is known of a system at one moment.
struct Observations {
    reported_at: Option<Timestamp>,
    /// The nodes that have a report, however old.
    reported_nodes: Vec<String>,
    readings: Readings,
    events: Vec<Event>,
}

impl Observations {
    fn into_board(self, site: &Published, system: &SystemName, is_staff: bool) -> Board {
        let Self { reported_at, reported_nodes, readings, mut events } = self;

        let record = site.systems.get(system.as_str());
        let recorded_nodes = record.map(judging::named_nodes).unwrap_or_default().into_keys();
        let states = node_states(recorded_nodes.chain(reported_nodes), &readings, &events);

        let mut nodes = Vec::new();
        for (name, state) in states {
            let (load, gpu_celsius) = readings.get(&name).copied().unwrap_or_default();
            nodes.push(NodeHealth { name, state, load, gpu_celsius });
        }

        sort_nodes(&mut nodes);
        sort_findings(&mut events);
        Board {
            system: system.to_string(),
            reported_at,
            nodes,
            findings: events.into_iter().map(|event| event.for_reader(is_staff)).collect(),
        }
    }
}

/// A node is unknown without a reading, healthy with one, and no better than its worst finding.
fn node_states(
    known_nodes: impl Iterator<Item = String>,
    readings: &Readings,
    events: &[Event],
) -> BTreeMap<String, Severity> {
    let mut states: BTreeMap<String, Severity> =
        known_nodes.map(|name| (name, Severity::Unknown)).collect();
    states.extend(readings.keys().map(|name| (name.clone(), Severity::Healthy)));

    // A node whose silence is acknowledged shows as acknowledged, and not as unknown.
    for event in events.iter().filter(|event| event.finding.check == Check::Silent) {
        states.insert(event.finding.node.clone(), event.state());
    }

    for event in events {
        let state = states.entry(event.finding.node.clone()).or_insert(Severity::Unknown);
        *state = event.state().min(*state);
    }
    states
}

/// Reorders nodes that are sorted by name, so that node9 comes before node10.
fn sort_nodes(nodes: &mut [NodeHealth]) {
    nodes.sort_by_cached_key(|node| {
        let stem = node.name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        (stem.to_owned(), node.name.len())
    });
}

/// Puts the worst findings first, and of those the rarest.
fn sort_findings(events: &mut [Event]) {
    let kind = |event: &Event| (event.finding.check, event.finding.title.clone());

    let mut counts: HashMap<(Check, String), usize> = HashMap::new();
    for event in events.iter() {
        *counts.entry(kind(event)).or_default() += 1;
    }

    events.sort_by_cached_key(|event| {
        (event.state(), counts[&kind(event)], event.finding.node.clone())
    });
}
