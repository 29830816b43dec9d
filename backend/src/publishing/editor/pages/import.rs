//! The form that imports files.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use hpc_portal_base::workers;
use hpc_portal_shared::names::SystemName;

use crate::{
    app::App,
    content::records::link,
    failure::Failure,
    publishing::{
        import_export,
        import_export::{Files, Report},
    },
    web::{Admin, AppError, FileForm, Shell, page},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin/import", get(show).post(import))
}

#[derive(Template)]
#[template(path = "admin/import.html")]
struct ImportPage {
    shell: Shell,
    report: Option<Report>,
}

async fn show(shell: Shell, _: Admin) -> Response {
    page(&ImportPage { shell, report: None })
}

async fn import(
    State(app): State<App>,
    shell: Shell,
    Admin(viewer): Admin,
    form: FileForm,
) -> Result<Response, AppError> {
    let system = form.fields.get("system").filter(|name| !name.is_empty()).map(SystemName::new);
    let overwrites = form.fields.contains_key("overwrite");
    let files: Files = form
        .files
        .into_iter()
        .map(|(path, bytes)| (path_within_folder(&path).to_owned(), bytes))
        .collect();

    let bundle =
        workers::run(|| import_export::read(&files, system.as_ref(), &app.config)).await.map_err(
            |error| Failure::invalid(format!("Nothing was imported. {error:#}")).at("file"),
        )?;

    let report = bundle.overwriting(overwrites).store(&app.db, (&viewer.person).into()).await?;
    Ok(page(&ImportPage { shell, report: Some(report) }))
}

/// A browser names each file of a folder by its path, with the folder in front.
fn path_within_folder(path: &str) -> &str {
    path.split_once('/').map_or(path, |(_, rest)| rest)
}
