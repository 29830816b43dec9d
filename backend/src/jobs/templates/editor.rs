//! Writing, changing and deleting a template.

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hpc_portal_api_types::{error::ErrorCode, job_templates::JobTemplate, people::Role};
use hpc_portal_base::slugs;
use hpc_portal_shared::{sbatch, submission::Draft};
use jiff::tz::TimeZone;

use super::library;
use crate::{
    app::App,
    content::{
        records,
        records::{inputs::decode, job_template::INPUTS},
        revisions,
    },
    failure::Failure,
    identity::Viewer,
    jobs::composer::posted_draft,
    web::{
        AppError, Done, Fields, PostedForm, Shell, VerifiedForm, done, page,
        record_form::{RecordForm, Row},
    },
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/jobs/templates/new", get(blank).post(save))
        .route("/jobs/templates/{id}/edit", get(edit))
        .route("/jobs/templates/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "job_templates/edit.html")]
struct Editor {
    shell: Shell,
    /// Empty for a new template.
    id: String,
    /// Of the template that the form started from.
    version: Option<String>,
    form: RecordForm,
    error: Option<String>,
}

fn form_of(template: &JobTemplate) -> RecordForm {
    RecordForm::of(INPUTS, template, &TimeZone::UTC)
}

async fn blank(shell: Shell, _: Viewer) -> Response {
    page(&Editor {
        shell,
        id: String::new(),
        version: None,
        form: form_of(&JobTemplate::default()),
        error: None,
    })
}

/// Someone who may not change a template gets a copy of it.
async fn edit(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<Response, AppError> {
    let entry = library::get(&app, &viewer.person, &id).await?;
    let id = if entry.is_changeable_by(&viewer.person) { id } else { String::new() };
    Ok(page(&Editor {
        shell,
        id,
        form: form_of(&entry.template),
        version: Some(entry.version),
        error: None,
    }))
}

async fn save(
    State(app): State<App>,
    shell: Shell,
    PostedForm { verified, fields }: PostedForm<Fields>,
) -> Result<Response, AppError> {
    let Some(id) = fields.get("id").cloned() else {
        // The composer's "Save as a template".
        let Draft { script, directory, .. } = posted_draft(&shell, &fields).await?;
        let arguments = fields.get("arguments").filter(|line| !line.trim().is_empty()).cloned();
        let title = sbatch::read(&script).first().get("job-name").unwrap_or_default().to_owned();
        let form =
            form_of(&JobTemplate { title, script, arguments, directory, ..JobTemplate::default() });
        let error = shell.viewer.is_none().then(|| crate::web::lapsed_form(&shell).message);
        return Ok(page(&Editor { shell, id: String::new(), version: None, form, error }));
    };
    let mut version = fields.get("version").cloned();
    let mut form = RecordForm::posted(INPUTS, &fields, &TimeZone::UTC);
    if form.is_reshaped() {
        return Ok(page(&Editor { shell, id, version, form, error: None }));
    }
    let outcome = match (
        verified,
        form.checked(|value| decode(value).and_then(|it: JobTemplate| it.validate().map(|()| it))),
    ) {
        (None, _) => Err(crate::web::lapsed_form(&shell)),
        (_, None) => Err(Failure::invalid(form.complaint().unwrap_or_default())),
        (Some(viewer), Some(template)) => {
            store(&app, &viewer, &id, &mut version, fields.contains_key("publish"), &template).await
        }
    };
    Ok(match outcome {
        Ok(id) => done(format!("/jobs/templates/{id}"), "The template is saved.").into_response(),
        Err(error) => (
            crate::web::status_of(error.code),
            page(&Editor { shell, id, version, form, error: Some(error.message) }),
        )
            .into_response(),
    })
}

/// A new template never takes the id of one that exists. After a conflict, `version` is the present
/// one, so that a second save is a choice to replace it.
async fn store(
    app: &App,
    viewer: &Viewer,
    id: &str,
    version: &mut Option<String>,
    for_everyone: bool,
    template: &JobTemplate,
) -> Result<String, Failure> {
    let taken = library::all(app, &viewer.person).await?;
    let prefix = if for_everyone { "" } else { library::OWN };

    if !id.is_empty() && id.starts_with(library::OWN) != for_everyone {
        let stored =
            library::put(app, &viewer.person, id, Some(template), version.as_deref()).await;
        return stored.map(|()| id.to_owned()).map_err(|mut error| {
            if error.code == ErrorCode::Conflict {
                let current = taken.iter().find(|entry| entry.id == id);
                *version = Some(current.map(|entry| entry.version.clone()).unwrap_or_default());
                error.message += " Look at it in another tab. Saving again replaces it with yours.";
            }
            error
        });
    }

    let drafts = revisions::unpublished(&app.db, records::Kind::Template).await?;
    let slug = slugs::slug_of(&template.title.chars().take(40).collect::<String>());
    let numbered = (1..)
        .map(|n| if n == 1 { format!("{prefix}{slug}") } else { format!("{prefix}{slug}-{n}") });
    let id = numbered
        .filter(|id| !matches!(id.as_str(), "" | "new" | library::OWN) && !drafts.contains(id))
        .find(|id| taken.iter().all(|entry| entry.id != *id))
        .unwrap_or_default();
    library::put(app, &viewer.person, &id, Some(template), Some("")).await.map(|()| id)
}

async fn delete(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Done, AppError> {
    library::get(&app, &viewer.person, &id).await?;
    library::put(&app, &viewer.person, &id, None, None).await?;
    Ok(done("/jobs/templates", "The template is deleted."))
}
