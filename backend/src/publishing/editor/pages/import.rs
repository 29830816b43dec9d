//! The form that imports files, and the step that publishes what they became.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::Response,
    routing::{get, post},
};
use hpc_portal_base::workers;
use hpc_portal_shared::{names::SystemName, words};
use serde::Deserialize;

use crate::{
    app::App,
    content::records::link,
    failure::Failure,
    publishing::{
        import_export,
        import_export::{Files, Report, Request, pending::Pending},
    },
    web::{Admin, AppError, Done, FileForm, Shell, VerifiedForm, done, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/admin/import", get(show).post(import))
        .route("/admin/import/publish", post(publish))
}

#[derive(Template)]
#[template(path = "admin/import.html")]
struct ImportPage {
    shell: Shell,
    report: Option<Report>,
}

impl ImportPage {
    fn pending_json(&self, report: &Report) -> String {
        serde_json::to_string(&report.pending).unwrap_or_default()
    }

    fn draft_count(&self, report: &Report) -> String {
        words::count(report.pending.drafts.len() as u64, "draft")
    }

    fn first_preview(&self, report: &Report) -> Option<String> {
        let (kind, slug) = report.pending.first()?;
        Some(link(kind, "preview", slug))
    }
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
    let filled =
        |name: &str| form.fields.get(name).map(|text| text.trim()).filter(|text| !text.is_empty());
    let request = Request {
        system: filled("system").map(SystemName::new),
        section: filled("section").map(str::to_owned),
        overwrites: form.fields.contains_key("overwrite"),
        ..Request::default()
    };
    let files: Files = form
        .files
        .into_iter()
        .map(|(path, bytes)| (path_within_folder(&path).to_owned(), bytes))
        .collect();

    let read = || {
        let folder = import_export::unpack_if_archive(files, &app.config.limits)?;
        import_export::read_request(folder, request, &app.config)
    };
    let bundle = workers::run(read).await;
    let bundle = bundle
        .map_err(|error| Failure::invalid(format!("Nothing was imported. {error:#}")).at("file"))?;

    let report = bundle.store(&app.db, (&viewer.person).into()).await?;
    Ok(page(&ImportPage { shell, report: Some(report) }))
}

/// A browser names each file of a folder by its path, with the folder in front.
fn path_within_folder(path: &str) -> &str {
    path.split_once('/').map_or(path, |(_, rest)| rest)
}

#[derive(Deserialize)]
struct PublishForm {
    /// A `Pending` as JSON.
    pending: String,
}

async fn publish(
    State(app): State<App>,
    VerifiedForm(Admin(viewer), form): VerifiedForm<PublishForm, Admin>,
) -> Result<Done, AppError> {
    let pending: Pending = serde_json::from_str(&form.pending).map_err(|_| {
        Failure::bad_request("Nothing was published: the form is damaged. Import again.")
    })?;
    pending.publish(&app.db, &viewer.person).await?;

    let url = pending.first().map_or_else(|| "/docs".to_owned(), |(kind, slug)| kind.url(slug));
    let pages = words::count(pending.drafts.len() as u64, "page");
    Ok(done(url, format!("Published {pages}, with their pictures.")))
}
