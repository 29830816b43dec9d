//! The calls that list, save, delete and fill in templates.

use std::collections::BTreeMap;

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use hpc_portal_api_types::job_templates::{JobTemplate, TemplateList};
use hpc_portal_shared::submission::{Draft, Problem};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{changes, library};
use crate::{app::App, failure::Failure, identity::Viewer, web::AppError};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_templates))
        .routes(routes!(put_template, delete_template))
        .routes(routes!(fill_template))
}

/// Your templates, the centre's, and those that the portal ships
#[utoipa::path(
    get,
    path = "/templates",
    tag = "templates",
    security(("token" = [])),
    responses((status = 200, description = "The templates", body = TemplateList))
)]
async fn list_templates(
    State(app): State<App>,
    viewer: Viewer,
) -> Result<Json<TemplateList>, AppError> {
    let items = library::all(&app, &viewer.person).await?;

    Ok(Json(TemplateList { items }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct VersionQuery {
    /// That of the template that you started from, or empty for a new one. If it has changed, the answer is 409.
    version: Option<String>,
}

/// Save a template: your own if the id starts with `my.`, or else, as an admin, the centre's
#[utoipa::path(
    put,
    path = "/templates/{id}",
    tag = "templates",
    security(("token" = [])),
    request_body = JobTemplate,
    params(("id" = String, Path, example = "my.training"), VersionQuery),
    responses((status = 204, description = "It was saved"))
)]
async fn put_template(
    State(app): State<App>,
    viewer: Viewer,
    Path(id): Path<String>,
    Query(query): Query<VersionQuery>,
    Json(template): Json<JobTemplate>,
) -> Result<StatusCode, AppError> {
    template.validate().map_err(Failure::invalid)?;
    changes::save(&app, &viewer.person, &id, &template, query.version.as_deref()).await?;

    Ok(StatusCode::NO_CONTENT)
}

/// Delete a template
#[utoipa::path(
    delete,
    path = "/templates/{id}",
    tag = "templates",
    security(("token" = [])),
    params(("id" = String, Path)),
    responses((status = 204, description = "It was deleted"))
)]
async fn delete_template(
    State(app): State<App>,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<StatusCode, AppError> {
    changes::delete(&app, &viewer.person, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Fill a template in, to get a job that can be submitted
#[utoipa::path(
    post,
    path = "/templates/{id}/fill",
    tag = "templates",
    security(("token" = [])),
    params(("id" = String, Path, example = "single-gpu")),
    request_body(
        content = BTreeMap<String, String>,
        description = "Values by parameter. Those left out take their defaults"
    ),
    responses((status = 200, description = "The job", body = Draft))
)]
async fn fill_template(
    State(app): State<App>,
    viewer: Viewer,
    Path(id): Path<String>,
    Json(values): Json<BTreeMap<String, String>>,
) -> Result<Json<Draft>, AppError> {
    let entry = library::get(&app, &viewer.person, &id).await?;
    let draft = entry.template.draft(&values).map_err(refusal)?;

    Ok(Json(draft))
}

/// A refusal with one problem for each value that is at fault.
fn refusal(faults: BTreeMap<String, String>) -> Failure {
    let problems = faults.iter().map(|(name, why)| Problem::error(format!("{name}: {why}")));
    Failure::refused(problems.collect())
}
