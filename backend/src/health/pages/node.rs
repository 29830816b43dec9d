//! The page of one node's health, with its forms to acknowledge a finding and to forget the node.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::Response,
};
use hpc_portal_api_types::{
    health::{NodeReport, ReportSource},
    people::Role,
};
use hpc_portal_base::clock;
use hpc_portal_shared::{
    health::{Event, Severity},
    names::SystemName,
    timestamp::Timestamp,
    urls, words,
};
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::inventory;
use crate::{
    app::App,
    failure::Failure,
    health::{
        acknowledgements::{AcknowledgementChange, Precondition},
        board::{self, TimeQuery},
        findings,
        forget::forget_node,
        monitor::Monitor,
    },
    web::{self, Admin, AppError, Csrf, Done, Shell, VerifiedForm, page},
};

#[derive(Template)]
#[template(path = "health/node.html")]
struct NodePage {
    shell: Shell,
    system: SystemName,
    name: String,
    state: Severity,
    /// The time of a view of the past.
    at: Option<Timestamp>,
    /// Only the last report is kept, so a view of the past has none.
    report: Option<Arc<NodeReport>>,
    open: Vec<Event>,
    cleared: Vec<Event>,
}

impl NodePage {
    /// The hardware of which a pasted report says nothing.
    fn unchecked(&self) -> Option<String> {
        let report = self.report.as_ref().filter(|report| report.source != ReportSource::Probe)?;
        let inventory = &report.inventory;
        let parts = [
            ("PCIe links", inventory.pci.is_none()),
            ("fabric ports", inventory.ports.is_none()),
            ("any GPUs", inventory.gpus.is_none()),
            ("the BIOS", inventory.bios.is_none()),
            ("the CPUs", inventory.cpu.is_none()),
        ];

        let missing = parts.into_iter().filter(|(_, is_missing)| *is_missing);
        let names: Vec<String> = missing.map(|(name, _)| name.to_owned()).collect();
        (!names.is_empty()).then(|| words::listed(&names))
    }
}

pub(super) async fn show(
    shell: Shell,
    Path((system, name)): Path<(SystemName, String)>,
    Query(query): Query<TimeQuery>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let app = &shell.app;
    let at = query.past_time(&shell.site().zone)?;
    let is_staff = shell.has_role(Role::Editor);

    let board = board::read(app, &shell.published, &system, at, is_staff).await?;
    let node = board.nodes.iter().find(|node| node.name == name).ok_or_else(|| {
        Failure::not_found(format!("No node called “{name}” is in the record, or has reported."))
    })?;
    let state = node.state;
    let open = board.findings.into_iter().filter(|event| event.finding.node == name).collect();

    let end = at.unwrap_or_else(clock::now);
    let cleared = findings::recently_cleared(&app.db, &system, &name, end).await?;
    let cleared = cleared.into_iter().map(|event| event.for_reader(is_staff)).collect();

    let report = match at {
        Some(_) => None,
        None => app.features.get::<Monitor>().system(&system).reports.get(&name).cloned(),
    };

    Ok(page(&NodePage { shell, system, name, state, at, report, open, cleared }))
}

#[derive(Deserialize)]
pub(super) struct AcknowledgementForm {
    finding: String,
    #[serde(default)]
    note: String,
    /// The last day. It is left out to take the acknowledgement back.
    until: Option<String>,
}

pub(super) async fn acknowledge(
    shell: Shell,
    Path((system, _)): Path<(SystemName, String)>,
    VerifiedForm(Admin(viewer), form): VerifiedForm<AcknowledgementForm, Admin>,
) -> Result<Done, AppError> {
    shell.require_system(&system)?;

    let (until, message) = match &form.until {
        Some(day) => (end_of_day(day, &shell.site().zone)?, "The finding is acknowledged."),
        None => (clock::now(), "The acknowledgement is taken back."),
    };

    let change = AcknowledgementChange {
        system: &system,
        finding_id: &form.finding,
        note: &form.note,
        until,
        precondition: Precondition::AsOnThePage,
    };
    let node = change.apply(&shell.app, &viewer.person).await?;

    Ok(web::done(urls::node_health(&system, &node), message))
}

/// The last second of a day that is not yet over.
fn end_of_day(day: &str, zone: &TimeZone) -> Result<Timestamp, Failure> {
    clock::parse(&format!("{day}T23:59:59"), zone)
        .filter(|end| *end > clock::now())
        .ok_or_else(|| Failure::invalid("Give a last day, from today on.").at("until"))
}

pub(super) async fn forget(
    State(app): State<App>,
    Path((system, name)): Path<(SystemName, String)>,
    VerifiedForm(Admin(viewer), _): VerifiedForm<Csrf, Admin>,
) -> Result<Done, AppError> {
    forget_node(&app, &viewer.person, &system, &name).await?;

    Ok(web::done(urls::health(&system), format!("The report of {name} is forgotten.")))
}
