//! Pages of documentation in the API.

use axum::{Json, extract::Path};
use hpc_portal_api_types::docs::{Doc, DocEntry, DocList};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::tree;
use crate::{
    app::App,
    content::records::Kind,
    web::{AppError, Shell},
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_docs)).routes(routes!(get_doc))
}

/// The pages that you may read, in the order of the menu
#[utoipa::path(
    get,
    path = "/docs",
    tag = "content",
    responses((status = 200, description = "The pages", body = DocList))
)]
async fn list_docs(shell: Shell) -> Json<DocList> {
    let entries = tree::entries(&shell.published, shell.clearance());
    let items = entries.into_iter().map(|entry| DocEntry {
        id: entry.slug.to_owned(),
        title: entry.doc.title.clone(),
        parent: entry.parent.map(str::to_owned),
    });

    Json(DocList { items: items.collect() })
}

/// One page
#[utoipa::path(
    get,
    path = "/docs/{id}",
    tag = "content",
    params(("id" = String, Path, description = "Write a `/` in it as `%2F`")),
    responses((status = 200, description = "The page", body = Doc))
)]
async fn get_doc(shell: Shell, Path(id): Path<String>) -> Result<Json<Doc>, AppError> {
    let doc = shell.readable(Kind::Doc, &id, &shell.published.docs)?;
    Ok(Json(doc.clone()))
}
