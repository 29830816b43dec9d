//! The page on which a template is written and changed, and the form that deletes one.

use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use hpc_portal_api_types::{job_templates::JobTemplate, people::Role};
use hpc_portal_shared::{sbatch, submission::Draft};
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::{
    app::App,
    content::records::{inputs::decode, job_template::INPUTS},
    failure::Failure,
    identity::Viewer,
    jobs::{
        composer,
        templates::{changes, library},
    },
    web::{
        AppError, Done, Fields, PostedForm, Shell, VerifiedForm, done, lapsed_form, page,
        record_form::{RecordForm, Row},
        status_of,
    },
};

#[derive(Template)]
#[template(path = "job_templates/edit.html")]
struct EditorPage {
    shell: Shell,
    /// The template's id, which is empty for a new one.
    id: String,
    /// The version of the template that the form started from.
    version: Option<String>,
    form: RecordForm,
    error: Option<String>,
}

impl EditorPage {
    /// The editor for a new template that starts as this one.
    fn new(shell: Shell, template: &JobTemplate) -> Self {
        let form = RecordForm::of(INPUTS, template, &TimeZone::UTC);
        Self { shell, id: String::new(), version: None, form, error: None }
    }

    /// Whether the template that is edited is one that everyone sees.
    fn is_for_everyone(&self) -> bool {
        !self.id.is_empty() && !self.id.starts_with(library::OWN_PREFIX)
    }
}

pub(super) async fn blank(shell: Shell, _: Viewer) -> Response {
    page(&EditorPage::new(shell, &JobTemplate::default()))
}

/// Opens a template in the editor. Someone who may not change it gets a copy of it.
pub(super) async fn edit(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<Response, AppError> {
    let entry = library::get(&app, &viewer.person, &id).await?;
    let id = if library::may_change(&viewer.person, &entry) { id } else { String::new() };

    let editor = EditorPage::new(shell, &entry.template);
    Ok(page(&EditorPage { id, version: Some(entry.version), ..editor }))
}

/// Answers the editor's buttons, and the composer's "Save as a template", whose form has no `id`.
pub(super) async fn save(
    State(app): State<App>,
    shell: Shell,
    PostedForm { verified, fields }: PostedForm<Fields>,
) -> Result<Response, AppError> {
    let Some(id) = fields.get("id").cloned() else {
        return start_from_composer(shell, &fields).await;
    };

    let mut version = fields.get("version").cloned();
    let mut form = RecordForm::posted(INPUTS, &fields, &TimeZone::UTC);
    if form.is_reshaped() {
        return Ok(page(&EditorPage { shell, id, version, form, error: None }));
    }

    let template = form.checked(decode_valid);
    let for_everyone = fields.contains_key("publish");
    let outcome = match (verified, template) {
        (None, _) => Err(lapsed_form(&shell)),
        (_, None) => Err(Failure::invalid(form.complaint().unwrap_or_default())),
        (Some(Viewer { person, .. }), Some(template)) => {
            changes::save_from_editor(&app, &person, &id, &mut version, for_everyone, &template)
                .await
        }
    };

    match outcome {
        Ok(saved_id) => {
            let url = format!("/jobs/templates/{saved_id}");
            Ok(done(url, "The template is saved.").into_response())
        }
        Err(error) => {
            let editor = EditorPage { shell, id, version, form, error: Some(error.message) };
            Ok((status_of(error.code), page(&editor)).into_response())
        }
    }
}

fn decode_valid(value: &Value) -> Result<JobTemplate, String> {
    let template: JobTemplate = decode(value)?;
    template.validate()?;

    Ok(template)
}

/// Opens the editor with the job in the composer's form.
async fn start_from_composer(shell: Shell, fields: &Fields) -> Result<Response, AppError> {
    let is_signed_in = shell.viewer.is_some();
    let Draft { script, directory, .. } =
        composer::posted_draft(&shell.app, fields, is_signed_in).await?;

    let arguments = fields.get("arguments").filter(|line| !line.trim().is_empty()).cloned();
    let title = sbatch::read(&script).first().get("job-name").unwrap_or_default().to_owned();
    let template = JobTemplate { title, script, arguments, directory, ..JobTemplate::default() };

    let error = (!is_signed_in).then(|| lapsed_form(&shell).message);
    Ok(page(&EditorPage { error, ..EditorPage::new(shell, &template) }))
}

pub(super) async fn delete(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Done, AppError> {
    changes::delete(&app, &viewer.person, &id).await?;

    Ok(done("/jobs/templates", "The template is deleted."))
}
