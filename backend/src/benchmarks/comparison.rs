//! What a system's runs are set against in its charts: another system, or a maintenance.

use hpc_portal_api_types::calendar::Event;
use hpc_portal_base::{clock, workers};
use hpc_portal_shared::names::SystemName;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    charts::{self, Figure, Side},
    run::Run,
    store,
};
use crate::{
    app::{App, schedule},
    content::Published,
    failure::Failure,
};

const MAX_OFFERED_EVENTS: usize = 20;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub(super) struct ChartQuery {
    /// `system:SLUG`, or `event:ID` for before and after a maintenance. Stacks are always compared.
    pub compare: String,
    /// Only the test of this title.
    pub test: String,
}

impl ChartQuery {
    /// The system to compare with, if the query names one.
    pub fn other_system(&self) -> Option<SystemName> {
        self.compare.strip_prefix("system:").map(SystemName::new)
    }

    pub fn includes_test(&self, title: &str) -> bool {
        self.test.is_empty() || self.test == title
    }
}

/// Draws the charts that a query asks for. The caller has checked that its other system exists.
pub(super) async fn figures(
    app: &App,
    site: &Published,
    system: &SystemName,
    runs: &[Run],
    query: &ChartQuery,
) -> Result<Vec<Figure>, Failure> {
    let other_runs;
    let sides = if query.compare.is_empty() {
        vec![Side::unlabelled(runs)]
    } else if let Some(other) = query.other_system() {
        other_runs = store::list(&app.db, &other).await?;
        vec![
            Side::labelled(site.system_name(system), runs),
            Side::labelled(site.system_name(&other), &other_runs),
        ]
    } else if let Some(id) = query.compare.strip_prefix("event:") {
        before_and_after(runs, &find_event(app, site, id)?)
    } else {
        return Err(Failure::bad_request("compare must be system:SLUG or event:ID."));
    };

    let mut figures = workers::run(|| charts::figures(&sides)).await;
    figures.retain(|figure| query.includes_test(&figure.test));
    Ok(figures)
}

fn find_event(app: &App, site: &Published, id: &str) -> Result<Event, Failure> {
    let entry = schedule::entries(app, site).into_iter().find(|entry| entry.id == id);
    let entry = entry.ok_or_else(|| Failure::not_found("The calendar has no such entry."))?;

    Ok(entry.event)
}

fn before_and_after<'a>(runs: &'a [Run], event: &Event) -> Vec<Side<'a>> {
    let before = runs.iter().filter(|run| run.facts.ran_at.is_some_and(|time| time < event.start));
    let after = runs.iter().filter(|run| run.facts.ran_at.is_some_and(|time| time >= event.end));

    vec![Side::labelled("Before", before), Side::labelled("After", after)]
}

/// The other systems that have results, and a published record or a Slurm.
pub(super) async fn comparable_systems(
    app: &App,
    site: &Published,
    system: &SystemName,
) -> sqlx::Result<Vec<SystemName>> {
    let mut others = store::other_systems(&app.db, system).await?;

    let existing = app.system_slugs(site);
    others.retain(|other| existing.contains(other));
    Ok(others)
}

/// A system's latest maintenance events that have begun, each with its id, newest first.
pub(super) fn comparable_events(
    app: &App,
    site: &Published,
    system: &SystemName,
) -> Vec<(String, Event)> {
    schedule::entries(app, site)
        .into_iter()
        .rev()
        .filter(|entry| entry.event.is_maintenance() && entry.event.concerns(system))
        .filter(|entry| entry.event.start <= clock::now())
        .take(MAX_OFFERED_EVENTS)
        .map(|entry| (entry.id, entry.event))
        .collect()
}
