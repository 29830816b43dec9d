//! The calendar in the API.

use axum::{Json, extract::State};
use hpc_portal_api_types::publishing::Calendar;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::{App, schedule},
    web::Shell,
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_events))
}

/// Maintenance, courses and other events, by their start
#[utoipa::path(
    get,
    path = "/calendar",
    tag = "content",
    responses((status = 200, description = "The entries", body = Calendar))
)]
async fn list_events(State(app): State<App>, shell: Shell) -> Json<Calendar> {
    Json(Calendar { items: schedule::entries(&app, &shell.published) })
}
