//! `/api/v1`, and the OpenAPI file that is generated from its handlers.

use axum::{Json, Router, routing::get};
use utoipa::{
    OpenApi,
    openapi::security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::router::OpenApiRouter;

use crate::{app::App, auth, jobs, systems};

#[derive(OpenApi)]
#[openapi(info(title = "hpc-portal", description = "Systems, their live state, and Slurm jobs."))]
struct Description;

pub fn router(app: &App) -> Router<App> {
    let calls = systems::api::router().merge(jobs::api::router(app)).merge(auth::api::router());
    let (router, mut description) = OpenApiRouter::with_openapi(Description::openapi())
        .nest("/api/v1", calls)
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    router.route("/api/v1/openapi.json", get(Json(description)))
}
