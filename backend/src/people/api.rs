use axum::Json;
use hpc_portal_api_types::people::Person;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{app::App, identity::Viewer};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_me))
}

/// Who the token belongs to, with the role that it gives now
#[utoipa::path(get, path = "/me", tag = "people", security(("token" = [])), responses(
    (status = 200, description = "The person", body = Person),
))]
async fn get_me(viewer: Viewer) -> Json<Person> {
    Json(viewer.person)
}
