//! The page that shows whether each system is up, and its uptime.

use askama::Template;
use axum::response::Response;
use hpc_portal_api_types::health::SystemUptime;
use hpc_portal_base::clock;
use hpc_portal_shared::system::Status;

use crate::{
    health::uptime::{self, DAYS_SHOWN},
    web::{AppError, Shell, page},
};

#[derive(Template)]
#[template(path = "health/status.html")]
struct StatusPage {
    shell: Shell,
    watched: Vec<SystemUptime>,
    /// The systems that have neither Slurm nor reports, and are not retired.
    unwatched: Vec<SystemUptime>,
}

pub(super) async fn show(shell: Shell) -> Result<Response, AppError> {
    let systems = uptime::read(&shell.app, &shell.published).await?;
    let (mut unwatched, watched): (Vec<SystemUptime>, _) =
        systems.into_iter().partition(|system| system.parts.is_empty());

    unwatched.retain(|uptime| {
        let record = shell.published.systems.get(uptime.system.as_str());
        record.is_none_or(|record| record.status != Some(Status::Retired))
    });

    Ok(page(&StatusPage { shell, watched, unwatched }))
}
