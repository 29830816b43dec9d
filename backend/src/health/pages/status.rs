//! The page that shows whether each system is up, and its uptime.

use askama::Template;
use axum::response::Response;
use hpc_portal_api_types::health::SystemUptime;
use hpc_portal_base::clock;

use crate::{
    health::uptime::{self, DAYS_SHOWN},
    web::{AppError, Shell, page},
};

#[derive(Template)]
#[template(path = "health/status.html")]
struct StatusPage {
    shell: Shell,
    watched: Vec<SystemUptime>,
    /// The systems that have neither Slurm nor reports.
    unwatched: Vec<SystemUptime>,
}

pub(super) async fn show(shell: Shell) -> Result<Response, AppError> {
    let systems = uptime::read(&shell.app, &shell.published).await?;
    let (unwatched, watched) = systems.into_iter().partition(|system| system.parts.is_empty());

    Ok(page(&StatusPage { shell, watched, unwatched }))
}
