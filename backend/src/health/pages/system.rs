//! The page of a system's health, live or at a past time.

use std::future;

use askama::Template;
use axum::{
    extract::{Path, Query},
    response::Response,
};
use hpc_portal_api_types::people::Role;
use hpc_portal_base::clock;
use hpc_portal_frontend::{LiveHealth, health_board_at};
use hpc_portal_shared::{health::Board, names::SystemName, timestamp::Timestamp, words};
use leptos::view;

use crate::{
    health::{
        board::{self, TimeQuery},
        monitor::Monitor,
        store::{self, snapshots::Steps},
    },
    islands,
    web::{AppError, Shell, page, streams},
};

#[derive(Template)]
#[template(path = "health/system.html")]
struct SystemPage {
    shell: Shell,
    system: SystemName,
    /// The time of a view of the past.
    at: Option<Timestamp>,
    steps: Steps,
    /// The board as HTML, or `None` if no node ever reported.
    board: Option<String>,
}

impl SystemPage {
    /// The time that is shown, as a `datetime-local` field takes it.
    fn time_field_value(&self) -> String {
        let Some(time) = self.at else { return String::new() };
        clock::local(time, &self.shell.site().zone).strftime("%FT%H:%M").to_string()
    }
}

pub(super) async fn show(
    shell: Shell,
    Path(system): Path<SystemName>,
    Query(query): Query<TimeQuery>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let app = &shell.app;
    let at = query.past_time(&shell.site().zone)?;
    let is_staff = shell.has_role(Role::Editor);

    let steps = store::snapshots::steps(&app.db, &system, at.unwrap_or_else(clock::now)).await?;
    let board = board::read(app, &shell.published, &system, at, is_staff).await?;
    let board = render_board(board, at);

    Ok(page(&SystemPage { shell, system, at, steps, board }))
}

fn render_board(board: Board, at: Option<Timestamp>) -> Option<String> {
    if at.is_some() {
        Some(islands::render(|| health_board_at(board, at)))
    } else if board.reported_at.is_some() {
        Some(islands::render(|| view! { <LiveHealth initial=board /> }))
    } else {
        None
    }
}

pub(super) async fn stream(
    shell: Shell,
    Path(system): Path<SystemName>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let is_staff = shell.has_role(Role::Editor);
    let Shell { app, viewer, published, .. } = shell;

    let refreshes = app.features.get::<Monitor>().refreshes();
    Ok(streams::follow(refreshes, app.clone(), viewer, move || {
        future::ready(Some(board::current(&app, &published, &system, is_staff)))
    }))
}
