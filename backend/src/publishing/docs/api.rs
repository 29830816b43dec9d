use axum::{Json, extract::Path};
use hpc_portal_api_types::docs::Doc;
use serde::Serialize;
use utoipa::ToSchema;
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

#[derive(Serialize, ToSchema)]
struct DocEntry {
    id: String,
    title: String,
    parent: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct DocList {
    items: Vec<DocEntry>,
}

/// The pages that you may read, in the order of the menu
#[utoipa::path(get, path = "/docs", tag = "content", responses((status = 200, description = "The pages", body = DocList)))]
async fn list_docs(shell: Shell) -> Json<DocList> {
    let entry = |it: tree::Entry| DocEntry {
        id: it.slug.to_owned(),
        title: it.doc.title.clone(),
        parent: it.parent.map(str::to_owned),
    };
    Json(DocList {
        items: tree::entries(&shell.published, shell.clearance()).into_iter().map(entry).collect(),
    })
}

/// One page
#[utoipa::path(get, path = "/docs/{id}", tag = "content", params(("id" = String, Path, description = "Write a `/` in it as `%2F`")),
    responses((status = 200, description = "The page", body = Doc)))]
async fn get_doc(shell: Shell, Path(id): Path<String>) -> Result<Json<Doc>, AppError> {
    Ok(Json(shell.readable(Kind::Doc, &id, &shell.published.docs)?.clone()))
}
