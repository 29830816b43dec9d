//! The API for status, health, the nodes' reports and acknowledgements.

use axum::{
    Json,
    body::Bytes,
    extract::{Path, Query, State, rejection::BytesRejection},
    http::StatusCode,
};
use hpc_portal_api_types::{
    health::{Acknowledgement, CentreStatus, NodeReport},
    people::Role,
};
use hpc_portal_formats::hardware::{self, Inventory};
use hpc_portal_shared::{health::Board, names::SystemName};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    acknowledgements::{AcknowledgementChange, Precondition},
    board::{self, TimeQuery},
    forget::forget_node,
    intake::Intake,
    monitor::Monitor,
    paste,
    reports::NewReport,
    store::reports::NodeId,
    uptime,
};
use crate::{
    app::App,
    failure::Failure,
    identity::feeds::{Feed, Purpose},
    web::{self, Admin, AppError, Editor, Senders, Shell},
};

pub fn router(app: &App) -> OpenApiRouter<App> {
    let max_report_bytes = app.config.limits.probe_report_bytes.get();
    let node_reports = OpenApiRouter::new()
        .routes(routes!(put_node_report, get_node_report, delete_node_report))
        .layer(web::body_limit(app, Senders::FeedsAndAdmins, max_report_bytes));

    let tool_output = OpenApiRouter::new()
        .routes(routes!(post_tool_output))
        .layer(web::import_body_limit(app, Senders::FeedsAndAdmins));

    OpenApiRouter::new()
        .routes(routes!(get_status))
        .routes(routes!(get_health))
        .routes(routes!(put_acknowledgement))
        .merge(node_reports)
        .merge(tool_output)
}

/// Whether each system, its scheduler and its storage are up, with 90 days of uptime
#[utoipa::path(
    get,
    path = "/status",
    tag = "health",
    responses((status = 200, description = "The systems", body = CentreStatus))
)]
async fn get_status(shell: Shell) -> Result<Json<CentreStatus>, AppError> {
    let items = uptime::read(&shell.app, &shell.published).await?;
    Ok(Json(CentreStatus { items }))
}

/// A system's nodes and findings, now or at a past time
#[utoipa::path(
    get,
    path = "/systems/{system}/health",
    tag = "health",
    params(("system" = String, Path, example = "castor"), TimeQuery),
    responses((status = 200, description = "Its health", body = Board))
)]
async fn get_health(
    shell: Shell,
    Path(system): Path<SystemName>,
    Query(query): Query<TimeQuery>,
) -> Result<Json<Board>, AppError> {
    shell.require_system(&system)?;
    let at = query.past_time(&shell.site().zone)?;
    let is_staff = shell.has_role(Role::Editor);

    Ok(Json(board::read(&shell.app, &shell.published, &system, at, is_staff).await?))
}

#[derive(Deserialize, IntoParams)]
struct NodePath {
    #[param(value_type = String)]
    system: SystemName,
    name: String,
}

/// A probe's report. It needs a feed token for that node
#[utoipa::path(
    put,
    path = "/systems/{system}/health/nodes/{name}",
    tag = "health",
    security(("token" = [])),
    params(NodePath),
    request_body = Inventory,
    responses((status = 204, description = "Stored"))
)]
async fn put_node_report(
    shell: Shell,
    feed: Feed,
    Path(path): Path<NodePath>,
    body: Result<Bytes, BytesRejection>,
) -> Result<StatusCode, AppError> {
    let app = &shell.app;
    let NodePath { system, name: node } = path;

    feed.require(Purpose::Health, &system)?;
    feed.require_node(&app.feed_hostlists, &node)?;
    shell.require_system(&system)?;

    // The body is freed before the report waits for its turn to be written.
    let inventory = {
        let json = web::within_limit(body, app.config.limits.probe_report_bytes)?;
        parse_report(&node, &json)?
    };

    let report = NewReport { id: NodeId { system, node }, inventory };
    app.features.get::<Intake>().save(report).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn parse_report(node: &str, json: &[u8]) -> Result<Inventory, Failure> {
    let inventory: Inventory = serde_json::from_slice(json)
        .map_err(|why| Failure::invalid(format!("The report cannot be read: {why}.")))?;

    if !hardware::is_node_name(node) || inventory == Inventory::default() {
        return Err(Failure::invalid(
            "The report is empty, or its node's name is not a host name.",
        ));
    }
    if let Err(why) = inventory.check_size() {
        return Err(Failure::invalid(format!("The report was not stored: {why}.")));
    }
    Ok(inventory)
}

/// All that is known of one node. For staff
#[utoipa::path(
    get,
    path = "/systems/{system}/health/nodes/{name}",
    tag = "health",
    security(("token" = [])),
    params(NodePath),
    responses((status = 200, description = "Its last report", body = NodeReport))
)]
async fn get_node_report(
    State(app): State<App>,
    _: Editor,
    Path(path): Path<NodePath>,
) -> Result<Json<NodeReport>, AppError> {
    let health = app.features.get::<Monitor>().system(&path.system);
    let report = health.require_report(&path.name)?;

    Ok(Json(report.clone()))
}

/// Forgets a node that is gone, and clears its findings. For admins
#[utoipa::path(
    delete,
    path = "/systems/{system}/health/nodes/{name}",
    tag = "health",
    security(("token" = [])),
    params(NodePath),
    responses((status = 204, description = "Forgotten"))
)]
async fn delete_node_report(
    State(app): State<App>,
    Admin(viewer): Admin,
    Path(path): Path<NodePath>,
) -> Result<StatusCode, AppError> {
    forget_node(&app, &viewer.person, &path.system, &path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct NodeQuery {
    /// Needed unless the text names its nodes.
    #[serde(default)]
    node: String,
}

/// Judges the output of lspci, ibstat and the like, and answers with the nodes that it tells of. For admins
#[utoipa::path(
    post,
    path = "/systems/{system}/health/output",
    tag = "health",
    security(("token" = [])),
    params(("system" = String, Path), NodeQuery),
    request_body(content = String, content_type = "text/plain"),
    responses((status = 200, description = "Their health", body = Board))
)]
async fn post_tool_output(
    shell: Shell,
    Admin(viewer): Admin,
    Path(system): Path<SystemName>,
    Query(query): Query<NodeQuery>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Board>, AppError> {
    shell.require_system(&system)?;
    let Shell { app, published, .. } = &shell;

    let text = web::within_limit(body, app.config.limits.import_bytes)?;
    let texts = vec![("The text".to_owned(), text.into())];
    let outcome = paste::save(app, published, &viewer.person, &system, &query.node, texts).await?;

    let is_pasted = |node: &String| outcome.nodes.binary_search(node).is_ok();
    let mut board = board::current(app, published, &system, true);
    board.nodes.retain(|node| is_pasted(&node.name));
    board.findings.retain(|event| is_pasted(&event.finding.node));
    Ok(Json(board))
}

/// Marks a finding as known, until a time. For admins
#[utoipa::path(
    put,
    path = "/systems/{system}/health/findings/{id}/acknowledgement",
    tag = "health",
    security(("token" = [])),
    params(("system" = String, Path), ("id" = String, Path)),
    request_body = Acknowledgement,
    responses((status = 204, description = "Done"))
)]
async fn put_acknowledgement(
    shell: Shell,
    Admin(viewer): Admin,
    Path((system, id)): Path<(SystemName, String)>,
    Json(acknowledgement): Json<Acknowledgement>,
) -> Result<StatusCode, AppError> {
    shell.require_system(&system)?;

    let change = AcknowledgementChange {
        system: &system,
        finding_id: &id,
        note: &acknowledgement.note,
        until: acknowledgement.until,
        precondition: Precondition::None,
    };
    change.apply(&shell.app, &viewer.person).await?;
    Ok(StatusCode::NO_CONTENT)
}
