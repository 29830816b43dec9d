//! Importing a site of docs through the API, as a CI job does.

use axum::{
    Json,
    body::Bytes,
    extract::{Query, State},
};
use hpc_portal_api_types::{people::Role, publishing::ImportReport};
use hpc_portal_base::workers;
use hpc_portal_doc_sites::{Folder, archive};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Request, read_request};
use crate::{
    app::App,
    failure::Failure,
    web::{AppError, Editor},
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(import_docs))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ImportQuery {
    /// Without this, the pages are saved as drafts.
    #[param(required = false)]
    publish: bool,
    /// Make the section equal to the archive. It needs `publish`.
    #[param(required = false)]
    sync: bool,
    /// The address below `/docs` that the pages get. Without it, they are at the top.
    section: Option<String>,
    /// Take the files as they are, even over later edits and for more readers.
    #[param(required = false)]
    overwrite: bool,
}

/// Import a site of MkDocs, Sphinx or Jekyll from an archive. For editors and admins
#[utoipa::path(
    post,
    path = "/content/import",
    tag = "content",
    security(("token" = [])),
    params(ImportQuery),
    request_body(content = String, content_type = "application/octet-stream", description = "A zip, tar or tar.gz file"),
    responses((status = 200, description = "What the import did", body = ImportReport))
)]
async fn import_docs(
    State(app): State<App>,
    Editor(viewer): Editor,
    Query(query): Query<ImportQuery>,
    body: Bytes,
) -> Result<Json<ImportReport>, AppError> {
    let request = Request {
        publishes: query.publish,
        syncs: query.sync,
        overwrites: query.overwrite,
        section: query.section,
        is_by_editor: viewer.person.role < Role::Admin,
        ..Request::default()
    };

    let read = || {
        let files = archive::unpack(&body, app.config.limits.import_bytes.get().into())?;
        read_request(Folder::in_memory(files), request, &app.config)
    };
    let bundle = workers::run(read).await;
    let bundle =
        bundle.map_err(|error| Failure::invalid(format!("Nothing was imported. {error:#}")))?;

    let report = bundle.store(&app.db, (&viewer.person).into()).await?;
    Ok(Json(report.for_api()))
}
