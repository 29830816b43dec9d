//! The form in which an admin pastes or uploads a benchmark's output.

use askama::Template;
use axum::{extract::Path, response::Response};
use hpc_portal_formats::benchmark;
use hpc_portal_shared::{names::SystemName, urls};

use crate::{
    audit::Actor,
    benchmarks::{
        import::{self, Labels},
        run::Run,
    },
    web::{self, Admin, AppError, Done, Shell, TextsForm, page},
};

#[derive(Template)]
#[template(path = "benchmarks/import.html")]
struct ImportPage {
    shell: Shell,
    system: SystemName,
}

pub(super) async fn show(
    shell: Shell,
    _: Admin,
    Path(system): Path<SystemName>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    Ok(page(&ImportPage { shell, system }))
}

pub(super) async fn submit(
    shell: Shell,
    Admin(viewer): Admin,
    Path(system): Path<SystemName>,
    form: TextsForm,
) -> Result<Done, AppError> {
    shell.require_system(&system)?;

    let field = |name: &str| Some(form.field(name).to_owned());
    let labels = Labels {
        stack: field("stack"),
        nodes: field("nodes"),
        date: field("date"),
        note: field("note"),
    };
    let texts = form.into_texts()?;

    let app = &shell.app;
    let actor = Actor::from(&viewer.person);
    let runs = import::all(&app.db, &app.config, actor, &system, texts, &labels).await?;

    Ok(outcome(&system, &runs))
}

/// Leads to the run if there was one file, and otherwise to the system's benchmarks.
fn outcome(system: &SystemName, runs: &[(Run, bool)]) -> Done {
    match runs {
        [(run, true)] => web::done(run.url(), "The run is imported."),
        [(run, false)] => {
            web::done(run.url(), "This run was imported before, so nothing has changed.")
        }
        _ => {
            let files = runs.len();
            let new_files = runs.iter().filter(|(_, is_new)| *is_new).count();

            let message =
                format!("{files} files are imported, of which {new_files} had something new.");
            web::done(urls::benchmarks(system), message)
        }
    }
}
