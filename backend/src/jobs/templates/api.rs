use std::collections::BTreeMap;

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use hpc_portal_api_types::{error::ErrorCode, job_templates::JobTemplate};
use hpc_portal_shared::submission::{Draft, Problem};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    library,
    library::{Entry, Origin},
};
use crate::{app::App, failure::Failure, identity::Viewer, web::AppError};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_templates))
        .routes(routes!(put_template, delete_template))
        .routes(routes!(fill_template))
}

#[derive(Serialize, ToSchema)]
struct TemplateList {
    items: Vec<Entry>,
}

/// Your templates, the centre's, and those that the portal ships
#[utoipa::path(get, path = "/templates", tag = "templates", security(("token" = [])), responses((status = 200, description = "The templates", body = TemplateList)))]
async fn list_templates(
    State(app): State<App>,
    viewer: Viewer,
) -> Result<Json<TemplateList>, AppError> {
    Ok(Json(TemplateList { items: library::all(&app, &viewer.person).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Base {
    /// That of the template that you started from, or empty for a new one. If it has changed, the answer is 409.
    version: Option<String>,
}

/// Save a template: your own if the id starts with `my.`, or else, as an admin, the centre's
#[utoipa::path(put, path = "/templates/{id}", tag = "templates", security(("token" = [])), request_body = JobTemplate,
    params(("id" = String, Path, example = "my.training"), Base), responses((status = 204, description = "It was saved")))]
async fn put_template(
    State(app): State<App>,
    viewer: Viewer,
    Path(id): Path<String>,
    Query(base): Query<Base>,
    Json(template): Json<JobTemplate>,
) -> Result<StatusCode, AppError> {
    template.validate().map_err(Failure::invalid)?;
    Ok(library::put(&app, &viewer.person, &id, Some(&template), base.version.as_deref())
        .await
        .map(|()| StatusCode::NO_CONTENT)?)
}

/// Delete a template
#[utoipa::path(delete, path = "/templates/{id}", tag = "templates", security(("token" = [])), params(("id" = String, Path)), responses((status = 204, description = "It was deleted")))]
async fn delete_template(
    State(app): State<App>,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<StatusCode, AppError> {
    if library::get(&app, &viewer.person, &id).await?.origin == Origin::Shipped {
        return Err(Failure::new(
            ErrorCode::NotAllowed,
            "A template that the portal ships can be replaced, but not deleted.",
        )
        .into());
    }
    Ok(library::put(&app, &viewer.person, &id, None, None)
        .await
        .map(|()| StatusCode::NO_CONTENT)?)
}

/// Fill a template in, to get a job that can be submitted
#[utoipa::path(post, path = "/templates/{id}/fill", tag = "templates", security(("token" = [])), params(("id" = String, Path, example = "single-gpu")),
    request_body(content = BTreeMap<String, String>, description = "Values by parameter. Those left out take their defaults"),
    responses((status = 200, description = "The job", body = Draft)))]
async fn fill_template(
    State(app): State<App>,
    viewer: Viewer,
    Path(id): Path<String>,
    Json(values): Json<BTreeMap<String, String>>,
) -> Result<Json<Draft>, AppError> {
    let draft = library::get(&app, &viewer.person, &id).await?.template.draft(&values).map_err(
        |faults| {
            Failure::refused(
                faults.iter().map(|(name, why)| Problem::error(format!("{name}: {why}"))).collect(),
            )
        },
    )?;
    Ok(Json(draft))
}
