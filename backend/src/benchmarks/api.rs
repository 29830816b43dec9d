//! The API for benchmarks: results, imports, and starting, freezing and deleting runs.

use axum::{
    Json,
    body::Bytes,
    extract::{Path, Query, State, rejection::BytesRejection},
    http::{StatusCode, header},
    response::IntoResponse,
};
use hpc_portal_api_types::{
    benchmarks::{BenchmarkChange, BenchmarkRun, BenchmarkStart, Benchmarks},
    people::Role,
};
use hpc_portal_base::workers;
use hpc_portal_shared::names::SystemName;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    baseline::{self, BaselineChange},
    comparison::{self, ChartQuery},
    control, export,
    import::{self, Labels},
    run::Run,
    store, trends,
};
use crate::{
    app::App,
    audit::Actor,
    failure::Failure,
    identity::feeds::{Feed, Purpose},
    web::{self, Admin, AppError, Editor, Senders, Shell, paging::Paging, spreadsheet},
};

const RUNS_PER_PAGE: usize = 100;

pub fn router(app: &App) -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_benchmarks, import_benchmark))
        .layer(web::import_body_limit(app, Senders::FeedsAndAdmins))
        .routes(routes!(get_benchmarks_csv))
        .routes(routes!(start_benchmark))
        .routes(routes!(get_benchmark_run, change_benchmark_run, delete_benchmark_run))
        .routes(routes!(get_benchmark_output))
}

/// A system's runs, and whether each test has regressed
#[utoipa::path(
    get,
    path = "/systems/{system}/benchmarks",
    tag = "benchmarks",
    params(("system" = String, Path, example = "tribe"), Paging),
    responses((status = 200, description = "Its benchmarks", body = Benchmarks))
)]
async fn get_benchmarks(
    shell: Shell,
    Path(system): Path<SystemName>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<Benchmarks>, AppError> {
    shell.require_system(&system)?;
    let is_staff = shell.has_role(Role::Editor);

    let mut runs = store::list(&shell.app.db, &system).await?;
    let trends = workers::run(|| trends::latest(&runs)).await;

    runs.reverse();
    let shown_runs = paging.cut(runs, RUNS_PER_PAGE);
    let runs = shown_runs.into_iter().map(|run| run.for_reader(is_staff).into()).collect();

    Ok(Json(Benchmarks { trends, runs, total: paging.total }))
}

/// Stores a benchmark's raw output. For admins, and for a feed token
#[utoipa::path(
    post,
    path = "/systems/{system}/benchmarks",
    tag = "benchmarks",
    security(("token" = [])),
    params(("system" = String, Path), Labels),
    request_body(content = String, content_type = "text/plain"),
    responses(
        (status = 201, description = "The run, which may have failed", body = BenchmarkRun),
        (status = 200, description = "It was stored before", body = BenchmarkRun)
    )
)]
async fn import_benchmark(
    shell: Shell,
    feed: Option<Feed>,
    Path(system): Path<SystemName>,
    Query(labels): Query<Labels>,
    body: Result<Bytes, BytesRejection>,
) -> Result<(StatusCode, Json<BenchmarkRun>), AppError> {
    let app = &shell.app;

    let feed_name;
    let actor = if let Some(feed) = &feed {
        feed.require(Purpose::Benchmarks, &system)?;
        feed_name = format!("feed “{}”", feed.name);
        Actor::Command(&feed_name)
    } else if let Some(viewer) = &shell.viewer {
        viewer.person.require(Role::Admin)?;
        Actor::from(&viewer.person)
    } else {
        let message = "Send an admin's token or a feed token as “Authorization: Bearer TOKEN”.";
        return Err(Failure::not_signed_in(message).into());
    };

    shell.require_system(&system)?;
    let text = web::within_limit(body, app.config.limits.import_bytes)?;
    let texts = vec![("The text".to_owned(), text.into())];
    let mut runs = import::all(&app.db, &app.config, actor, &system, texts, &labels).await?;

    let (run, is_new) = runs.remove(0);
    let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, Json(run.into())))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ChartFilter {
    /// As in a chart's own link.
    chart: Option<String>,
}

/// The points of a system's charts, for a spreadsheet
#[utoipa::path(
    get,
    path = "/systems/{system}/benchmarks.csv",
    tag = "benchmarks",
    params(("system" = String, Path), ChartQuery, ChartFilter),
    responses((status = 200, description = "The points", body = String, content_type = "text/csv"))
)]
async fn get_benchmarks_csv(
    shell: Shell,
    Path(system): Path<SystemName>,
    Query(query): Query<ChartQuery>,
    Query(filter): Query<ChartFilter>,
) -> Result<impl IntoResponse, AppError> {
    shell.require_system(&system)?;
    let runs = store::list(&shell.app.db, &system).await?;
    if let Some(other) = query.other_system() {
        shell.require_system(&other)?;
    }

    let mut figures =
        comparison::figures(&shell.app, &shell.published, &system, &runs, &query).await?;
    if let Some(id) = &filter.chart {
        figures.retain(|figure| figure.id == *id);
    }

    Ok(spreadsheet::download("benchmarks.csv", export::to_csv(&figures))?)
}

/// Runs a suite as a Slurm job. For admins. 409 while another is under way
#[utoipa::path(
    post,
    path = "/systems/{system}/benchmarks/runs",
    tag = "benchmarks",
    security(("token" = [])),
    params(("system" = String, Path)),
    request_body = BenchmarkStart,
    responses((status = 202, description = "The run", body = BenchmarkRun))
)]
async fn start_benchmark(
    State(app): State<App>,
    Admin(viewer): Admin,
    Path(system): Path<SystemName>,
    Json(request): Json<BenchmarkStart>,
) -> Result<(StatusCode, Json<BenchmarkRun>), AppError> {
    let run = control::start(&app, &viewer.person, &system, &request.suite).await?;
    Ok((StatusCode::ACCEPTED, Json(run.into())))
}

#[derive(Deserialize, IntoParams)]
struct RunPath {
    #[param(value_type = String)]
    system: SystemName,
    id: String,
}

impl RunPath {
    async fn load(&self, shell: &Shell) -> Result<Run, Failure> {
        shell.require_system(&self.system)?;
        store::get(&shell.app.db, &self.system, &self.id).await
    }
}

/// One run, with all its points
#[utoipa::path(
    get,
    path = "/systems/{system}/benchmarks/runs/{id}",
    tag = "benchmarks",
    params(RunPath),
    responses((status = 200, description = "The run", body = BenchmarkRun))
)]
async fn get_benchmark_run(
    shell: Shell,
    Path(path): Path<RunPath>,
) -> Result<Json<BenchmarkRun>, AppError> {
    let run = path.load(&shell).await?;
    let is_staff = shell.has_role(Role::Editor);

    Ok(Json(run.for_reader(is_staff).into()))
}

/// Freezes a run as the baseline of its tests, or takes it out. For admins
#[utoipa::path(
    patch,
    path = "/systems/{system}/benchmarks/runs/{id}",
    tag = "benchmarks",
    security(("token" = [])),
    params(RunPath),
    request_body = BenchmarkChange,
    responses((status = 204, description = "Done"))
)]
async fn change_benchmark_run(
    shell: Shell,
    Admin(viewer): Admin,
    Path(path): Path<RunPath>,
    Json(request): Json<BenchmarkChange>,
) -> Result<StatusCode, AppError> {
    let run = path.load(&shell).await?;
    let change = match (request.is_baseline, request.keep_others) {
        (true, false) => BaselineChange::Replace,
        (true, true) => BaselineChange::Add,
        (false, _) => BaselineChange::TakeOut,
    };

    baseline::change(&shell.app.db, &viewer.person, &run, change).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Deletes a run, or cancels the job of one that is under way. For admins
#[utoipa::path(
    delete,
    path = "/systems/{system}/benchmarks/runs/{id}",
    tag = "benchmarks",
    security(("token" = [])),
    params(RunPath),
    responses((status = 204, description = "Done"))
)]
async fn delete_benchmark_run(
    shell: Shell,
    Admin(viewer): Admin,
    Path(path): Path<RunPath>,
) -> Result<StatusCode, AppError> {
    let run = path.load(&shell).await?;

    control::delete(&shell.app, &viewer.person, &run).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A run's output, byte for byte. For staff, because it may name paths and users
#[utoipa::path(
    get,
    path = "/systems/{system}/benchmarks/runs/{id}/output",
    tag = "benchmarks",
    security(("token" = [])),
    params(RunPath),
    responses((status = 200, description = "The output", body = String, content_type = "text/plain"))
)]
async fn get_benchmark_output(
    shell: Shell,
    _: Editor,
    Path(path): Path<RunPath>,
) -> Result<impl IntoResponse, AppError> {
    let run = path.load(&shell).await?;
    let output = store::raw_output(&shell.app.db, &run).await?;

    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], output))
}
