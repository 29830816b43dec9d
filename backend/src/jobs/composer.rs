//! The page on which a job is written, checked and submitted.

use askama::Template;
use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hpc_portal_base::{secret, workers};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_frontend::Composer;
use hpc_portal_shared::{
    job::JobId,
    live::{Composition, Review},
    submission::{Draft, Edit, Field, arguments},
    urls,
};
use leptos::view;
use serde::Deserialize;

use super::{sources, submit, submit::review};
use crate::{
    app::{App, systems::Scheduled},
    content::{markdown, records::system::facts},
    failure::Failure,
    identity::Viewer,
    islands,
    web::{AppError, Fields, PostedForm, Shell, VerifiedForm, done, page, preview},
};

/// Each changed field reads the whole script again. Without a sign-in, that is done only for a form this small.
const LAPSED_FORM_BYTES: usize = 16 << 10;

pub fn router() -> Router<App> {
    Router::new()
        .route("/jobs/new", get(show).post(act))
        .route("/live/systems/{system}/review", post(live_review))
}

/// What the composer opens with.
#[derive(Default)]
pub struct Opening {
    pub system: Option<String>,
    /// Without one, it is the browser's last draft or else the starter script.
    pub draft: Option<Draft>,
    /// The arguments as they were typed, which may not be readable.
    pub typed_arguments: Option<String>,
    pub notice: Option<String>,
    pub error: Option<Failure>,
    /// Makes a double click or a reload harmless.
    pub key: Option<String>,
}

#[derive(Template)]
#[template(path = "jobs/new.html")]
struct Page {
    shell: Shell,
    system: Scheduled,
    systems: Vec<Scheduled>,
    opening: Opening,
    no_account: Option<String>,
    has_no_project: bool,
    outage: Option<String>,
    composer: Option<String>,
}

impl Opening {
    pub async fn page(mut self, shell: Shell) -> Result<Response, Failure> {
        let app = shell.app.clone();
        let site = shell.published.clone();
        let systems = Scheduled::all(&app, &site);
        let system = systems
            .iter()
            .find(|system| self.system.as_ref().is_none_or(|slug| *slug == system.slug));
        let system = system
            .cloned()
            .ok_or_else(|| Failure::not_found("No such system takes jobs through this portal."))?;
        let cluster = app.cluster(&system.slug)?;
        let user = shell.viewer.as_ref().map(|viewer| ClusterUser::new(cluster, &viewer.person));
        let no_account = user.as_ref().and_then(|user| Some(user.as_ref().err()?.to_string()));
        let user = user.and_then(Result::ok);

        let draft =
            self.draft.clone().unwrap_or_else(|| sources::starter(&cluster.snapshot())).folded();
        let mut review = Review::default();
        if let Some(user) = &user {
            match review::examine(&app, user, &draft).await {
                Ok(examined) => review = examined.into_review(user),
                Err(error) => self.error = self.error.or(Some(error)),
            }
        }
        let has_no_project = review.offer.associations.as_ref().is_some_and(Vec::is_empty);
        let access = site.systems.get(&system.slug).map(|record| &record.access);
        let start = Composition {
            system: system.slug.clone(),
            script: draft.script.replace("\r\n", "\n"),
            directory: draft.directory.unwrap_or_default(),
            arguments: self
                .typed_arguments
                .clone()
                .unwrap_or_else(|| arguments::join(&draft.arguments)),
            plugin_options: cluster.settings.plugin_options.clone(),
            is_fresh: self.draft.is_none(),
            review,
            key: self.key.clone().unwrap_or_else(secret::id),
            csrf_token: shell.csrf_token().to_owned(),
            storage_key: shell
                .viewer
                .as_ref()
                .map(|viewer| format!("draft {} {}", viewer.person.id, system.slug)),
            ssh_command: access
                .zip(user)
                .and_then(|(access, user)| facts::ssh_command(access, &user.name)),
        };
        let composer = (no_account.is_none() || self.draft.is_some())
            .then(|| islands::render(|| view! { <Composer start /> }));
        let status =
            self.error.as_ref().map_or(StatusCode::OK, |error| crate::web::status_of(error.code));
        let outage = cluster.controller_outage();
        Ok((
            status,
            page(&Page {
                shell,
                system,
                systems,
                opening: self,
                no_account,
                has_no_project,
                outage,
                composer,
            }),
        )
            .into_response())
    }
}

#[derive(Deserialize)]
struct Source {
    system: Option<String>,
    /// A job to run again.
    again: Option<String>,
    /// With what its diagnosis proposes.
    #[serde(default)]
    fix: bool,
    /// A script on the cluster.
    file: Option<String>,
    /// The id of a script in a published page.
    script: Option<String>,
    /// The preview that the script is in, if its page is not published.
    preview: Option<String>,
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Query(source): Query<Source>,
) -> Result<Response, AppError> {
    let system = source.system.or_else(|| app.clusters.keys().next().map(ToString::to_string));
    let slug = system.as_deref().unwrap_or_default();
    let opened = match (source.again, source.file) {
        (Some(job), _) => sources::of_job(&app, &viewer.person, slug, &job, source.fix)
            .await
            .map(|(draft, notice)| (Some(draft), notice)),
        (_, Some(path)) => sources::of_file(&app, &viewer.person, slug, &path)
            .await
            .map(|(draft, notice)| (Some(draft), notice)),
        (None, None) => match source.script {
            Some(id) => {
                let preview = source.preview.as_deref();
                let site = preview::previewed_site(&shell, &viewer.person, preview).await?;
                let find =
                    || markdown::find_script(&site, shell.clearance(), &id, shell.unix_name());
                workers::run(find)
                    .await
                    .map(|script| (Some(Draft { script, ..Draft::default() }), None))
                    .ok_or_else(|| {
                        Failure::not_found(
                            "That script has changed. Go back, reload its page and open it again.",
                        )
                    })
            }
            None => Ok((None, None)),
        },
    };
    let opening = match opened {
        Ok((draft, notice)) => Opening { system, draft, notice, ..Opening::default() },
        Err(error) => Opening { system, error: Some(error), ..Opening::default() },
    };
    Ok(opening.page(shell).await?)
}

/// The fields that were changed without JavaScript, each with its new value.
fn changed_fields(fields: &Fields) -> Vec<(Field, &str)> {
    let changed = |field: Field| {
        let was = fields.get(&format!("was-{}", field.id())).map_or("", String::as_str);
        let value = fields.get(field.id()).filter(|value| value.trim() != was.trim())?;
        Some((field, value.as_str()))
    };
    Field::ALL.into_iter().filter_map(changed).collect()
}

/// Whether changed fields are left out, because the form is large and no one is signed in.
fn skips_fields(shell: &Shell, fields: &Fields) -> bool {
    shell.viewer.is_none()
        && fields.values().map(String::len).sum::<usize>() > LAPSED_FORM_BYTES
        && !changed_fields(fields).is_empty()
}

/// As `draft_of`, once the form's size and its sender allow the work.
pub async fn posted_draft(shell: &Shell, fields: &Fields) -> Result<Draft, Failure> {
    let typed = unedited_draft(fields);
    let changed = changed_fields(fields);

    let texts = changed.iter().map(|(_, value)| *value).chain([typed.script.as_str()]);
    review::check_size(&shell.app, texts.map(str::len).sum())
        .map_err(|error| error.at("script"))?;

    if changed.is_empty() || skips_fields(shell, fields) {
        return Ok(typed);
    }
    Ok(workers::run(|| draft_of(fields)).await)
}

/// The script, with the changed fields written into it.
pub fn draft_of(fields: &Fields) -> Draft {
    let mut draft = unedited_draft(fields);
    for (field, value) in changed_fields(fields) {
        draft.script = field.write(&draft.script, value);
    }
    draft
}

fn unedited_draft(fields: &Fields) -> Draft {
    // Browsers send every line break as CRLF.
    let script = fields.get("script").map_or("", String::as_str).replace("\r\n", "\n");
    Draft {
        script,
        directory: fields.get("directory").filter(|path| !path.is_empty()).cloned(),
        // A line that cannot be read is refused in `act`, and shown by the composer itself.
        arguments: fields
            .get("arguments")
            .and_then(|line| arguments::split(line).ok())
            .unwrap_or_default(),
        ..Draft::default()
    }
}

async fn act(
    State(app): State<App>,
    shell: Shell,
    posted: PostedForm<Fields>,
) -> Result<Response, AppError> {
    let PostedForm { verified, fields } = posted;
    let field = |name: &str| fields.get(name).cloned().unwrap_or_default();
    let system = field("system");
    let mut draft = posted_draft(&shell, &fields).await?;
    let outcome = match (verified, serde_json::from_str::<Edit>(&field("edit"))) {
        (None, _) => Err(crate::web::lapsed_form(&shell)),
        (Some(viewer), Ok(Edit::MakeDirectory { path })) => {
            async {
                Ok(ClusterUser::new(app.cluster(&system)?, &viewer.person)?
                    .files()
                    .make_directories(&path)
                    .await?)
            }
            .await
        }
        (Some(_), Ok(edit)) => {
            draft.script = workers::run(|| edit.apply(&draft.script)).await;
            Ok(())
        }
        (Some(_), Err(_)) if field("action") == "check" => Ok(()),
        (Some(viewer), Err(_)) => match send(&app, &viewer, &fields, draft.clone()).await {
            Ok(id) => {
                let outcome = format!("Submitted as job {id}.");
                return Ok(done(urls::job(&system, id), outcome).into_response());
            }
            Err(error) => Err(error),
        },
    };

    let opening = Opening {
        system: Some(system),
        draft: Some(draft),
        typed_arguments: fields.get("arguments").cloned(),
        notice: skips_fields(&shell, &fields).then(|| {
            "Your script is as you sent it. Once you have signed in, change the fields again."
                .to_owned()
        }),
        error: outcome.err(),
        key: Some(field("key")).filter(|key| !key.is_empty()),
    };
    match shell.viewer {
        Some(_) => Ok(opening.page(shell).await?),
        // Drawing the composer reads the script, and a visitor's must not hold an async thread.
        None => Ok(workers::aside(Box::pin(opening.page(shell))).await?),
    }
}

async fn send(app: &App, viewer: &Viewer, fields: &Fields, draft: Draft) -> Result<JobId, Failure> {
    let field = |name: &str| fields.get(name).map_or("", String::as_str);
    arguments::split(field("arguments")).map_err(|problem| Failure::refused(vec![problem]))?;

    // Going back and changing the form makes a new job; sending it again unchanged does not.
    let attempt = secret::hash(format!("{} {}", field("key"), submit::fingerprint(&draft)));
    let draft = Draft { force: field("action") == "force", ..draft };
    Ok(submit::submit(app, &viewer.person, field("system"), draft, Some(attempt)).await?.id)
}

async fn live_review(
    State(app): State<App>,
    shell: Shell,
    Path(system): Path<String>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Json<Review>, AppError> {
    let user = ClusterUser::new(app.cluster(&system)?, &viewer.person)?;
    let draft = posted_draft(&shell, &fields).await?;
    Ok(Json(review::examine(&app, &user, &draft).await?.into_review(&user)))
}
