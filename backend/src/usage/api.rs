use axum::{
    Json,
    extract::{Path, Query},
    http::header,
    response::IntoResponse,
};
use hpc_portal_api_types::error::ErrorCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Choice, export, history::Run, report::Report, utilisation, utilisation::Utilisation};
use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    web::{AppError, Shell, paging::Paging},
};

const PER_PAGE: usize = 1000;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_usage))
        .routes(routes!(get_history))
        .routes(routes!(get_history_csv))
        .routes(routes!(get_utilisation))
}

/// What you or one of your projects used, by day, with limits and fair-share
#[utoipa::path(get, path = "/usage", tag = "usage", security(("token" = [])), params(Choice), responses((status = 200, description = "The report", body = Report)))]
async fn get_usage(
    shell: Shell,
    viewer: Viewer,
    Query(choice): Query<Choice>,
) -> Result<Json<Report>, AppError> {
    Ok(Json(Report::read(&shell, &viewer.person, &choice).await?))
}

#[derive(Serialize, ToSchema)]
struct History {
    items: Vec<Run>,
    /// On all pages.
    total: usize,
    /// What is missing or old, and why.
    notices: Vec<String>,
}

/// The jobs of a period, the last to end first, 1,000 to a page
#[utoipa::path(get, path = "/history", tag = "usage", security(("token" = [])), params(Choice, Paging), responses((status = 200, description = "The jobs", body = History)))]
async fn get_history(
    shell: Shell,
    viewer: Viewer,
    Query(choice): Query<Choice>,
    Query(paging): Query<Paging>,
) -> Result<Json<History>, AppError> {
    let mut report = Report::read(&shell, &viewer.person, &choice).await?;
    let (items, total) = report.runs(&viewer.person, paging.wanted(PER_PAGE)).await;
    Ok(Json(History { items, total, notices: report.notices }))
}

/// All the jobs of a period, for a spreadsheet
#[utoipa::path(get, path = "/history.csv", tag = "usage", security(("token" = [])), params(Choice),
    responses((status = 200, description = "The jobs", body = String, content_type = "text/csv")))]
async fn get_history_csv(
    shell: Shell,
    viewer: Viewer,
    Query(choice): Query<Choice>,
) -> Result<impl IntoResponse, AppError> {
    let report = Report::read(&shell, &viewer.person, &choice).await?;
    // A file cannot say that it is incomplete.
    if report.has_outage {
        return Err(Failure::new(ErrorCode::SlurmUnavailable, report.notices.join(" ")).into());
    }

    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"jobs.csv\""),
    ];
    Ok((headers, export::body(report.history, viewer.person)))
}

/// How busy a system was, in each of the last 48 hours and 30 days
#[utoipa::path(get, path = "/systems/{system}/utilisation", tag = "usage", params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "The utilisation", body = Utilisation)))]
async fn get_utilisation(
    shell: Shell,
    Path(system): Path<String>,
) -> Result<Json<Utilisation>, AppError> {
    Ok(Json(utilisation::read(&shell.app, &system).await?))
}
