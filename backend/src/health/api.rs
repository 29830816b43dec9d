use axum::{
    Json,
    body::Bytes,
    extract::{Path, Query, rejection::BytesRejection},
    http::StatusCode,
};
use hpc_portal_api_types::people::Role;
use hpc_portal_formats::{hardware, hardware::Inventory};
use hpc_portal_shared::{health::Board, timestamp::Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    acknowledgements, board, pages, pages::Moment, paste, reports::Report, status,
    status::SystemUptime,
};
use crate::{
    app::App,
    failure::Failure,
    health::{Intake, Monitor},
    identity::{
        Viewer,
        feeds::{Feed, Purpose},
    },
    web,
    web::{Admin, AppError, Editor, Senders, Shell},
};

pub fn router(app: &App) -> OpenApiRouter<App> {
    let report_limit =
        web::body_limit(app, Senders::FeedsAndAdmins, app.config.limits.probe_report_bytes.get());
    OpenApiRouter::new()
        .routes(routes!(get_status))
        .routes(routes!(get_health))
        .routes(routes!(put_acknowledgement))
        .merge(
            OpenApiRouter::new()
                .routes(routes!(put_node_report, get_node_report, delete_node_report))
                .layer(report_limit),
        )
        .merge(
            OpenApiRouter::new()
                .routes(routes!(post_tool_output))
                .layer(web::import_body_limit(app, Senders::FeedsAndAdmins)),
        )
}

#[derive(Serialize, ToSchema)]
struct CentreStatus {
    items: Vec<SystemUptime>,
}

/// Whether each system, its scheduler and its storage are up, with 90 days of uptime
#[utoipa::path(get, path = "/status", tag = "health", responses((status = 200, description = "The systems", body = CentreStatus)))]
async fn get_status(shell: Shell) -> Result<Json<CentreStatus>, AppError> {
    Ok(Json(CentreStatus { items: status::read(&shell.app, &shell.published).await? }))
}

/// A system's nodes and findings, now or at a past time
#[utoipa::path(get, path = "/systems/{system}/health", tag = "health", params(("system" = String, Path, example = "castor"), Moment),
    responses((status = 200, description = "Its health", body = Board)))]
async fn get_health(
    shell: Shell,
    Path(system): Path<String>,
    Query(moment): Query<Moment>,
) -> Result<Json<Board>, AppError> {
    shell.require_system(&system)?;
    let is_staff = shell.has_role(Role::Editor);
    Ok(Json(match moment.read(&shell)? {
        Some(time) => board::at(&shell.app, &shell.published, &system, time, is_staff).await?,
        None => board::now(&shell.app, &shell.published, &system, is_staff),
    }))
}

#[derive(Deserialize, IntoParams)]
struct NodePath {
    system: String,
    name: String,
}

/// A probe's report. It needs a feed token for that node
#[utoipa::path(put, path = "/systems/{system}/health/nodes/{name}", tag = "health", security(("token" = [])), params(NodePath), request_body = Inventory,
    responses((status = 204, description = "Stored")))]
async fn put_node_report(
    shell: Shell,
    feed: Feed,
    Path(path): Path<NodePath>,
    body: Result<Bytes, BytesRejection>,
) -> Result<StatusCode, AppError> {
    let app = &shell.app;
    feed.require(Purpose::Health, &path.system)?;
    feed.require_node(&app.feed_hostlists, &path.name)?;
    shell.require_system(&path.system)?;
    let inventory: Inventory =
        serde_json::from_slice(&web::within_limit(body, app.config.limits.probe_report_bytes)?)
            .map_err(|why| Failure::invalid(format!("The report cannot be read: {why}.")))?;
    if !hardware::is_node_name(&path.name) || inventory == Inventory::default() {
        return Err(Failure::invalid(
            "The report is empty, or its node's name is not a host name.",
        )
        .into());
    }
    inventory
        .check_size()
        .map_err(|why| Failure::invalid(format!("The report was not stored: {why}.")))?;
    app.features.get::<Intake>().save(path.system, path.name, inventory).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// All that is known of one node. For staff
#[utoipa::path(get, path = "/systems/{system}/health/nodes/{name}", tag = "health", security(("token" = [])), params(NodePath),
    responses((status = 200, description = "Its last report", body = Report)))]
async fn get_node_report(
    shell: Shell,
    _: Editor,
    Path(path): Path<NodePath>,
) -> Result<Json<Report>, AppError> {
    let report = shell
        .app
        .features
        .get::<Monitor>()
        .of(&path.system)
        .reports
        .get(&path.name)
        .map(|it| Json(Report::clone(it)));
    Ok(report
        .ok_or_else(|| Failure::not_found(format!("There is no report of “{}”.", path.name)))?)
}

/// Forgets a node that is gone, and clears its findings. For admins
#[utoipa::path(delete, path = "/systems/{system}/health/nodes/{name}", tag = "health", security(("token" = [])), params(NodePath),
    responses((status = 204, description = "Forgotten")))]
async fn delete_node_report(
    shell: Shell,
    Admin(viewer): Admin,
    Path(path): Path<NodePath>,
) -> Result<StatusCode, AppError> {
    Ok(pages::forget_node(&shell.app, &viewer.person, &path.system, &path.name)
        .await
        .map(|()| StatusCode::NO_CONTENT)?)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// Needed unless the text names its nodes.
    #[serde(default)]
    node: String,
}

/// Judges the output of lspci, ibstat and the like, and answers with the nodes that it tells of. For admins
#[utoipa::path(post, path = "/systems/{system}/health/output", tag = "health", security(("token" = [])), params(("system" = String, Path), Whose),
    request_body(content = String, content_type = "text/plain"), responses((status = 200, description = "Their health", body = Board)))]
async fn post_tool_output(
    shell: Shell,
    Admin(viewer): Admin,
    Path(system): Path<String>,
    Query(whose): Query<Whose>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Board>, AppError> {
    shell.require_system(&system)?;
    let text = web::within_limit(body, shell.app.config.limits.import_bytes)?;
    let texts = vec![("The text".to_owned(), text.into())];
    let nodes = paste::judge(&shell, &viewer.person, &system, &whose.node, texts).await?.nodes;
    let mut board = board::now(&shell.app, &shell.published, &system, true);
    board.nodes.retain(|it| nodes.binary_search(&it.name).is_ok());
    board.findings.retain(|it| nodes.binary_search(&it.finding.node).is_ok());
    Ok(Json(board))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Acknowledgement {
    #[serde(default)]
    note: String,
    /// A time that has passed takes it back.
    until: Timestamp,
}

/// Marks a finding as known, until a time. For admins
#[utoipa::path(put, path = "/systems/{system}/health/findings/{id}/acknowledgement", tag = "health", security(("token" = [])),
    params(("system" = String, Path), ("id" = String, Path)), request_body = Acknowledgement, responses((status = 204, description = "Done")))]
async fn put_acknowledgement(
    shell: Shell,
    viewer: Viewer,
    Path((system, id)): Path<(String, String)>,
    Json(it): Json<Acknowledgement>,
) -> Result<StatusCode, AppError> {
    shell.require_system(&system)?;
    Ok(acknowledgements::acknowledge(
        &shell.app,
        &viewer.person,
        (&system, &id),
        &it.note,
        it.until,
        acknowledgements::Expecting::Anything,
    )
    .await
    .map(|_| StatusCode::NO_CONTENT)?)
}
