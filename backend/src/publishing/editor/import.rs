use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use hpc_portal_base::workers;

use crate::{
    app::App,
    content::records::link,
    failure::Failure,
    publishing::{import_export, import_export::Report},
    web::{Admin, AppError, FileForm, Shell, page},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin/import", get(show).post(import))
}

#[derive(Template)]
#[template(path = "admin/import.html")]
struct Import {
    shell: Shell,
    report: Option<Report>,
}

async fn show(shell: Shell, _: Admin) -> Result<Response, AppError> {
    Ok(page(&Import { shell, report: None }))
}

async fn import(
    State(app): State<App>,
    shell: Shell,
    Admin(viewer): Admin,
    form: FileForm,
) -> Result<Response, AppError> {
    let system = form.fields.get("system").filter(|system| !system.is_empty());
    // A browser names each file of a folder by its path, with the folder in front.
    let in_folder = |(path, bytes): (String, Vec<u8>)| {
        (path.split_once('/').map_or(&*path, |(_, rest)| rest).to_owned(), bytes)
    };
    let files = form.files.into_iter().map(in_folder).collect();
    let overwrites = form.fields.contains_key("overwrite");

    let read =
        workers::run(|| import_export::read(&files, system.map(String::as_str), &app.config));
    let bundle = read
        .await
        .map_err(|why| Failure::invalid(format!("Nothing was imported. {why:#}")).at("file"))?;

    let stored = bundle.overwriting(overwrites).store(&app.db, (&viewer.person).into());
    Ok(page(&Import { shell, report: Some(stored.await?) }))
}
