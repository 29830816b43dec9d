use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::{
        App,
        schedule::{Entry, entries},
    },
    web::Shell,
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_events))
}

#[derive(Serialize, ToSchema)]
struct Calendar {
    items: Vec<Entry>,
}

/// Maintenance, courses and other events, by their start
#[utoipa::path(get, path = "/calendar", tag = "content", responses((status = 200, description = "The entries", body = Calendar)))]
async fn list_events(shell: Shell) -> Json<Calendar> {
    Json(Calendar { items: entries(&shell.app, &shell.published) })
}
