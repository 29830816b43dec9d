use std::sync::Arc;

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query},
    response::Response,
    routing::{get, post},
};
use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_formats::hardware::{DeviceRole, Inventory, Link};
use hpc_portal_frontend::{LiveHealth, health_board_at};
use hpc_portal_probe::judge;
use hpc_portal_shared::{
    health::{Event, Severity},
    timestamp::Timestamp,
    urls, words,
};
use leptos::view;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    acknowledgements, board, findings, history, reports,
    reports::{Report, Source},
};
use crate::{
    app::App,
    audit::Actor,
    content::records::system::facts::known,
    failure::Failure,
    health::Monitor,
    islands, web,
    web::{Admin, AppError, Csrf, Done, Shell, VerifiedForm, page, streams},
};

pub(super) fn router() -> Router<App> {
    Router::new()
        .route("/systems/{system}/health", get(show))
        .route("/live/systems/{system}/health", get(stream))
        .route("/systems/{system}/health/nodes/{name}", get(node).post(acknowledge))
        .route("/systems/{system}/health/nodes/{name}/forget", post(forget))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Moment {
    /// A past time, in RFC 3339. Without an offset, it is in the centre's zone.
    at: Option<String>,
}

impl Moment {
    pub fn read(&self, shell: &Shell) -> Result<Option<Timestamp>, Failure> {
        let Some(text) = self.at.as_deref().filter(|text| !text.is_empty()) else {
            return Ok(None);
        };

        let time = clock::parse(text, &shell.site().zone)
            .ok_or_else(|| Failure::bad_request("Write the time as 2026-03-01T14:30.").at("at"))?;
        Ok(Some(time).filter(|time| *time <= clock::now()))
    }
}

#[derive(Template)]
#[template(path = "health/system.html")]
struct Overview {
    shell: Shell,
    system: String,
    at: Option<Timestamp>,
    earlier: Option<Timestamp>,
    later: Option<Timestamp>,
    /// `None` if no node ever reported.
    board: Option<String>,
}

impl Overview {
    /// As a `datetime-local` field takes it.
    fn typed_time(&self) -> String {
        let local = self.at.map(|time| clock::local(time, &self.shell.site().zone));
        local.map(|time| time.strftime("%FT%H:%M").to_string()).unwrap_or_default()
    }
}

async fn show(
    shell: Shell,
    Path(system): Path<String>,
    Query(moment): Query<Moment>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let app = &shell.app;
    let at = moment.read(&shell)?;
    let is_staff = shell.has_role(Role::Editor);
    let [earlier, later] = history::steps(&app.db, &system, at.unwrap_or_else(clock::now)).await?;
    let board = match at {
        Some(time) => {
            let past = board::at(app, &shell.published, &system, time, is_staff).await?;
            Some(islands::render(|| health_board_at(past, at)))
        }
        None => {
            let initial = Some(board::now(app, &shell.published, &system, is_staff))
                .filter(|it| it.reported_at.is_some());
            initial.map(|initial| islands::render(|| view! { <LiveHealth initial /> }))
        }
    };
    Ok(page(&Overview { shell, system, at, earlier, later, board }))
}

async fn stream(shell: Shell, Path(system): Path<String>) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let is_staff = shell.has_role(Role::Editor);
    let Shell { app, viewer, published, .. } = shell;
    Ok(streams::follow_on(app.features.get::<Monitor>().looks(), app.clone(), viewer, move || {
        std::future::ready(Some(board::now(&app, &published, &system, is_staff)))
    }))
}

#[derive(Deserialize)]
struct Acknowledgement {
    finding: String,
    #[serde(default)]
    note: String,
    /// The last day. Left out to take it back.
    until: Option<String>,
}

#[derive(Template)]
#[template(path = "health/node.html")]
struct NodePage {
    shell: Shell,
    system: String,
    name: String,
    state: Severity,
    /// For a view of the past.
    at: Option<Timestamp>,
    /// Only the last one is kept, so a view of the past has none.
    report: Option<Arc<Report>>,
    open: Vec<Event>,
    past: Vec<Event>,
}

/// Each heading with its rows.
fn inventory_facts(it: &Inventory) -> Vec<(&'static str, Vec<(String, String)>)> {
    let join = |parts: &[Option<String>]| {
        parts.iter().flatten().cloned().collect::<Vec<String>>().join(" · ")
    };
    let link = |link: Link| {
        link.width.map(|width| {
            format!(
                "x{width}{}",
                link.gt_per_s.map(|speed| format!(" at {speed} GT/s")).unwrap_or_default()
            )
        })
    };
    let links = |running: Link, capable: Link| {
        join(&[link(running), link(capable).map(|it| format!("capable of {it}"))])
    };
    let cards = it
        .pci
        .iter()
        .flatten()
        .filter(|it| !matches!(it.role, DeviceRole::Bridge | DeviceRole::Other));
    let cards = cards.map(|it| {
        (it.address.clone(), join(&[Some(it.name.clone()), Some(links(it.running, it.capable))]))
    });
    let ports = it.ports.iter().flatten().map(|it| {
        let errors = (!it.errors.is_empty()).then(|| {
            words::count(it.errors.values().fold(0_u64, |sum, it| sum.saturating_add(*it)), "error")
        });
        (
            it.name(),
            join(&[
                it.link_layer.clone(),
                it.state.clone(),
                it.gbit_per_s.filter(|_| it.is_active()).map(|it| format!("{it} Gb/s")),
                errors,
            ]),
        )
    });
    let gpus = it.gpus.iter().flatten().enumerate().map(|(index, it)| {
        let errors =
            it.uncorrected_ecc_errors.map(|count| words::count(count, "uncorrected ECC error"));
        (
            format!("GPU {index}"),
            join(&[
                it.name.clone(),
                it.memory_mib.map(words::mebibytes),
                it.celsius.map(|it| format!("{it} °C")),
                errors,
            ]),
        )
    });
    let mounts = it.mounts.iter().flatten().map(|it| {
        (
            it.path.clone(),
            join(&[
                Some(it.file_system.clone()),
                it.problem.clone(),
                it.free_bytes.map(|free| format!("{} free", words::bytes(free))),
            ]),
        )
    });
    let cpu = it.cpu.clone().unwrap_or_default();
    let cpu = known([
        ("Model", cpu.model),
        ("CPUs", cpu.cpus.map(|it| it.to_string())),
        ("Load", it.load.map(|it| it.to_string())),
    ]);
    let all: [(&str, Vec<(String, String)>); 6] = [
        ("Versions and settings", judge::settings(it).into_iter().collect()),
        ("PCIe links", cards.collect()),
        ("Fabric ports", ports.collect()),
        ("GPUs", gpus.collect()),
        ("Processors", cpu.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()),
        ("Mounts", mounts.collect()),
    ];
    all.into_iter().filter(|(_, rows)| !rows.is_empty()).collect()
}

async fn node(
    shell: Shell,
    Path((system, name)): Path<(String, String)>,
    Query(moment): Query<Moment>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let app = &shell.app;
    let at = moment.read(&shell)?;
    let is_staff = shell.has_role(Role::Editor);

    let board = match at {
        Some(time) => board::at(app, &shell.published, &system, time, is_staff).await?,
        None => board::now(app, &shell.published, &system, is_staff),
    };
    let state = board.nodes.iter().find(|node| node.name == name).map(|node| node.state);
    let state = state.ok_or_else(|| {
        Failure::not_found(format!("No node called “{name}” is in the record, or has reported."))
    })?;
    let open = board.findings.into_iter().filter(|event| event.finding.node == name).collect();

    let end = at.unwrap_or_else(clock::now);
    let recent = findings::during(&app.db, &system, end.plus(-30 * DAY), end).await?;
    let past = recent
        .into_iter()
        .rev()
        .filter(|event| {
            event.finding.node == name && event.cleared_at.is_some_and(|time| time <= end)
        })
        .take(50)
        .map(|event| event.for_reader(is_staff))
        .collect();

    let report = app
        .features
        .get::<Monitor>()
        .of(&system)
        .reports
        .get(&name)
        .filter(|_| at.is_none())
        .cloned();
    Ok(page(&NodePage { shell, system, name, state, at, report, open, past }))
}

async fn acknowledge(
    shell: Shell,
    Path((system, _)): Path<(String, String)>,
    VerifiedForm(Admin(viewer), form): VerifiedForm<Acknowledgement, Admin>,
) -> Result<Done, AppError> {
    shell.require_system(&system)?;

    let (until, message) = match &form.until {
        Some(day) => {
            let end = clock::parse(&format!("{day}T23:59:59"), &shell.site().zone)
                .filter(|end| *end > clock::now())
                .ok_or_else(|| Failure::invalid("Give a last day, from today on.").at("until"))?;
            (end, "The finding is acknowledged.")
        }
        None => (clock::now(), "The acknowledgement is taken back."),
    };

    let finding = (system.as_str(), form.finding.as_str());
    let node = acknowledgements::acknowledge(
        &shell.app,
        &viewer.person,
        finding,
        &form.note,
        until,
        acknowledgements::Expecting::WhatThePageShowed,
    )
    .await?;
    Ok(web::done(urls::node_health(&system, &node), message))
}

pub(super) async fn forget_node(
    app: &App,
    person: &Person,
    system: &str,
    name: &str,
) -> Result<(), Failure> {
    if !app.features.get::<Monitor>().of(system).reports.contains_key(name) {
        return Err(Failure::not_found(format!("There is no report of “{name}”.")));
    }

    let mut db = app.db.begin().await?;
    reports::forget(&mut db, (system.to_owned(), name.to_owned())).await?;
    Actor::from(person).did(&mut *db, "forgot the node", &format!("{system}/{name}"), "").await?;
    db.commit().await?;

    app.features.get::<Monitor>().look_after_a_write(app).await
}

async fn forget(
    shell: Shell,
    Path((system, name)): Path<(String, String)>,
    VerifiedForm(Admin(viewer), _): VerifiedForm<Csrf, Admin>,
) -> Result<Done, AppError> {
    forget_node(&shell.app, &viewer.person, &system, &name).await?;
    Ok(web::done(urls::health(&system), format!("The report of {name} is forgotten.")))
}
