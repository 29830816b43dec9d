use axum::{
    Json,
    body::Bytes,
    extract::{Path, Query, rejection::BytesRejection},
    http::{StatusCode, header},
    response::IntoResponse,
};
use hpc_portal_api_types::people::Role;
use hpc_portal_base::workers;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    baseline, charts, charts::Choice, import, import::Labels, runner, store, store::Run, trends,
    trends::Trend,
};
use crate::{
    app::App,
    audit::Actor,
    failure::Failure,
    identity::feeds::{Feed, Purpose},
    web,
    web::{Admin, AppError, Editor, Senders, Shell, paging::Paging, spreadsheet},
};

const PER_PAGE: usize = 100;

pub fn router(app: &App) -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_benchmarks, import_benchmark))
        .layer(web::import_body_limit(app, Senders::FeedsAndAdmins))
        .routes(routes!(get_benchmarks_csv))
        .routes(routes!(start_benchmark))
        .routes(routes!(get_benchmark_run, change_benchmark_run, delete_benchmark_run))
        .routes(routes!(get_benchmark_output))
}

#[derive(Serialize, ToSchema)]
struct Benchmarks {
    trends: Vec<Trend>,
    /// Newest first, 100 to a page.
    runs: Vec<Run>,
    total: usize,
}

/// A system's runs, and whether each test has regressed
#[utoipa::path(get, path = "/systems/{system}/benchmarks", tag = "benchmarks", params(("system" = String, Path, example = "tribe"), Paging),
    responses((status = 200, description = "Its benchmarks", body = Benchmarks)))]
async fn get_benchmarks(
    shell: Shell,
    Path(system): Path<String>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<Benchmarks>, AppError> {
    shell.require_system(&system)?;
    let runs = store::of_system(&mut *shell.app.db.acquire().await?, &system).await?;
    let trends = workers::run(|| trends::of(&runs)).await;
    let runs = paging.cut(
        runs.into_iter().rev().map(|it| it.for_reader(shell.has_role(Role::Editor))).collect(),
        PER_PAGE,
    );
    Ok(Json(Benchmarks { trends, runs, total: paging.total }))
}

/// Stores a benchmark's raw output. For admins, and for a feed token
#[utoipa::path(post, path = "/systems/{system}/benchmarks", tag = "benchmarks", security(("token" = [])), params(("system" = String, Path), Labels),
    request_body(content = String, content_type = "text/plain"),
    responses((status = 201, description = "The run, which may have failed", body = Run), (status = 200, description = "It was stored before", body = Run)))]
async fn import_benchmark(
    shell: Shell,
    feed: Option<Feed>,
    Path(system): Path<String>,
    Query(labels): Query<Labels>,
    body: Result<Bytes, BytesRejection>,
) -> Result<impl IntoResponse, AppError> {
    let feed_name = feed.as_ref().map(|feed| format!("feed “{}”", feed.name)).unwrap_or_default();
    let actor = match (feed, &shell.viewer) {
        (Some(feed), _) => {
            feed.require(Purpose::Benchmarks, &system)?;
            Actor::Command(&feed_name)
        }
        (None, Some(viewer)) => {
            viewer.person.require(Role::Admin)?;
            Actor::from(&viewer.person)
        }
        (None, None) => {
            return Err(Failure::not_signed_in(
                "Send an admin's token or a feed token as “Authorization: Bearer TOKEN”.",
            )
            .into());
        }
    };
    shell.require_system(&system)?;
    let texts = vec![(
        "The text".to_owned(),
        web::within_limit(body, shell.app.config.limits.import_bytes)?.into(),
    )];
    let (run, is_new) =
        import::all(&shell.app.db, &shell.app.config, actor, &system, texts, &labels)
            .await?
            .remove(0);
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(run)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OneChart {
    /// As in a chart's own link.
    chart: Option<String>,
}

/// The points of a system's charts, for a spreadsheet
#[utoipa::path(get, path = "/systems/{system}/benchmarks.csv", tag = "benchmarks", params(("system" = String, Path), Choice, OneChart),
    responses((status = 200, description = "The points", body = String, content_type = "text/csv")))]
async fn get_benchmarks_csv(
    shell: Shell,
    Path(system): Path<String>,
    Query(choice): Query<Choice>,
    Query(only): Query<OneChart>,
) -> Result<impl IntoResponse, AppError> {
    shell.require_system(&system)?;
    let runs = store::of_system(&mut *shell.app.db.acquire().await?, &system).await?;
    let mut figures = charts::chosen(&shell, &system, &runs, &choice).await?;
    figures.retain(|it| only.chart.as_ref().is_none_or(|id| *id == it.id));
    Ok(spreadsheet::download("benchmarks.csv", charts::csv(&figures))?)
}

#[derive(Deserialize, ToSchema)]
#[schema(as = BenchmarkStart)]
#[serde(deny_unknown_fields)]
struct Start {
    suite: String,
}

/// Runs a suite as a Slurm job. For admins. 409 while another is under way
#[utoipa::path(post, path = "/systems/{system}/benchmarks/runs", tag = "benchmarks", security(("token" = [])), params(("system" = String, Path)), request_body = Start,
    responses((status = 202, description = "The run", body = Run)))]
async fn start_benchmark(
    shell: Shell,
    Admin(viewer): Admin,
    Path(system): Path<String>,
    Json(start): Json<Start>,
) -> Result<impl IntoResponse, AppError> {
    Ok((
        StatusCode::ACCEPTED,
        Json(runner::start(&shell.app, &viewer.person, &system, &start.suite).await?),
    ))
}

#[derive(Deserialize, IntoParams)]
struct RunPath {
    system: String,
    id: String,
}

impl RunPath {
    async fn load(&self, shell: &Shell) -> Result<Run, Failure> {
        shell.require_system(&self.system)?;
        store::get(&shell.app.db, &self.system, &self.id).await
    }
}

/// One run, with all its points
#[utoipa::path(get, path = "/systems/{system}/benchmarks/runs/{id}", tag = "benchmarks", params(RunPath), responses((status = 200, description = "The run", body = Run)))]
async fn get_benchmark_run(shell: Shell, Path(path): Path<RunPath>) -> Result<Json<Run>, AppError> {
    Ok(Json(path.load(&shell).await?.for_reader(shell.has_role(Role::Editor))))
}

#[derive(Deserialize, ToSchema)]
#[schema(as = BenchmarkChange)]
#[serde(deny_unknown_fields)]
struct Change {
    is_baseline: bool,
    /// Adds the run to the baseline of its tests, which it would otherwise replace.
    #[serde(default)]
    keep_others: bool,
}

/// Freezes a run as the baseline of its tests, or takes it out. For admins
#[utoipa::path(patch, path = "/systems/{system}/benchmarks/runs/{id}", tag = "benchmarks", security(("token" = [])), params(RunPath), request_body = Change,
    responses((status = 204, description = "Done")))]
async fn change_benchmark_run(
    shell: Shell,
    Admin(viewer): Admin,
    Path(path): Path<RunPath>,
    Json(change): Json<Change>,
) -> Result<StatusCode, AppError> {
    let change = match (change.is_baseline, change.keep_others) {
        (true, false) => baseline::Change::Replace,
        (true, true) => baseline::Change::Add,
        (false, _) => baseline::Change::TakeOut,
    };

    baseline::change(&shell.app.db, &viewer.person, &path.load(&shell).await?, change).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Deletes a run, or cancels the job of one that is under way. For admins
#[utoipa::path(delete, path = "/systems/{system}/benchmarks/runs/{id}", tag = "benchmarks", security(("token" = [])), params(RunPath), responses((status = 204, description = "Done")))]
async fn delete_benchmark_run(
    shell: Shell,
    Admin(viewer): Admin,
    Path(path): Path<RunPath>,
) -> Result<StatusCode, AppError> {
    Ok(runner::delete(&shell.app, &viewer.person, &path.load(&shell).await?)
        .await
        .map(|()| StatusCode::NO_CONTENT)?)
}

/// A run's output, byte for byte. For staff, because it may name paths and users
#[utoipa::path(get, path = "/systems/{system}/benchmarks/runs/{id}/output", tag = "benchmarks", security(("token" = [])), params(RunPath),
    responses((status = 200, description = "The output", body = String, content_type = "text/plain")))]
async fn get_benchmark_output(
    shell: Shell,
    _: Editor,
    Path(path): Path<RunPath>,
) -> Result<impl IntoResponse, AppError> {
    Ok((
        [(header::CONTENT_TYPE, "text/plain; charset=utf-8")],
        path.load(&shell).await?.raw(&shell.app.db).await?,
    ))
}
