//! Tools' output in place of a probe.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Router,
    extract::Path,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use hpc_portal_formats::hardware::{self, Inventory};
use hpc_portal_shared::urls;

use super::reports;
use crate::{
    app::App,
    auth::{Role, Viewer},
    text_file,
    web::{AppError, Shell, TextsForm, page},
};

pub(super) fn router() -> Router<App> {
    Router::new().route("/systems/{system}/health/paste", get(show).post(take))
}

/// Stores all of the texts or none, and returns the nodes that they tell of.
pub(super) async fn judge(
    app: &App,
    system: &str,
    node: &str,
    texts: Vec<(String, Vec<u8>)>,
) -> Result<Vec<String>, AppError> {
    let node = node.trim().to_owned();
    let read = move || {
        let mut nodes: BTreeMap<String, Inventory> = BTreeMap::new();
        for (name, bytes) in texts {
            let capture = text_file::decode(&bytes)
                .map_err(|why| why.to_string())
                .and_then(|text| hardware::parse(&text));
            let mut capture = capture
                .map_err(|why| AppError::invalid(format!("Nothing was stored. {name}: {why}.")))?;
            if capture.nodes.is_empty() && !hardware::is_node_name(&node) {
                return Err(AppError::invalid(format!(
                    "Nothing was stored. {name} does not name its node, so give the name of one node."
                )));
            } else if capture.nodes.is_empty() {
                capture.nodes.insert(node.clone(), capture.inventory);
            }
            capture
                .nodes
                .into_iter()
                .for_each(|(node, inventory)| nodes.entry(node).or_default().update(inventory));
        }
        Ok(nodes)
    };
    let nodes =
        tokio::task::spawn_blocking(read).await.map_err(|cause| AppError::internal(&cause))??;
    let mut db = app.db.begin().await?;
    // Writing first takes SQLite's lock. A transaction that has read cannot wait for it.
    sqlx::query("DELETE FROM health_reports WHERE reported_at < 0").execute(&mut *db).await?;
    for (node, inventory) in &nodes {
        reports::save_pasted(
            &mut db,
            &app.config,
            ((system.to_owned(), node.clone()), inventory.clone()),
        )
        .await?;
    }
    db.commit().await?;
    app.health.look(app).await?;
    Ok(nodes.into_keys().collect())
}

#[derive(Template)]
#[template(path = "health/paste.html")]
struct Paste<'a> {
    shell: Shell,
    system: &'a str,
    form: &'a TextsForm,
    error: Option<String>,
}

async fn show(
    shell: Shell,
    viewer: Viewer,
    Path(system): Path<String>,
) -> Result<Response, AppError> {
    viewer.person.require(Role::Admin)?;
    shell.require_system(&system)?;
    Ok(page(&Paste { shell, system: &system, form: &TextsForm::default(), error: None }))
}

async fn take(
    shell: Shell,
    viewer: Viewer,
    Path(system): Path<String>,
    form: TextsForm,
) -> Result<Response, AppError> {
    viewer.person.require(Role::Admin)?;
    shell.require_system(&system)?;
    let judged = async { judge(&shell.app, &system, form.field("node"), form.texts()?).await };
    Ok(match judged.await.as_deref() {
        Ok([node]) => Redirect::to(&urls::node_health(&system, node)).into_response(),
        Ok(_) => Redirect::to(&urls::health(&system)).into_response(),
        Err(error) => (
            error.status,
            page(&Paste {
                shell,
                system: &system,
                form: &form,
                error: Some(error.message.clone()),
            }),
        )
            .into_response(),
    })
}
