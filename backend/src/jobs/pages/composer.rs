//! The page on which a job is written, checked and submitted.

use askama::Template;
use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::FutureExt;
use hpc_portal_base::{secret, workers};
use hpc_portal_cluster::{Cluster, ClusterUser};
use hpc_portal_frontend::Composer;
use hpc_portal_shared::{
    job::JobId,
    live::{Composition, Review},
    names::SystemName,
    submission::{Draft, arguments},
    urls,
};
use leptos::view;
use serde::Deserialize;

use crate::{
    app::{App, systems::Scheduled},
    content::{Published, markdown, records::system::facts},
    failure::Failure,
    identity::Viewer,
    islands,
    jobs::{
        FoundJob, composer, drafts, drafts::OpenedDraft, measurements, rerun, review,
        review::Examined,
    },
    web::{
        AppError, Fields, PostedForm, Shell, VerifiedForm, done, lapsed_form, page, preview,
        status_of,
    },
};

/// What the composer opens with.
#[derive(Default)]
pub struct Prefill {
    /// The system to submit to. The default is the first that takes jobs.
    pub system: Option<SystemName>,
    /// The job to show. The default is the browser's last draft, or else the starter script.
    pub draft: Option<Draft>,
    /// Whether that draft is the starter script, which may be fitted to the viewer's project.
    pub is_starter: bool,
    /// The arguments as they were typed, which may not be readable.
    pub typed_arguments: Option<String>,
    pub notice: Option<String>,
    pub error: Option<Failure>,
    /// The form's key, which makes a double click or a reload harmless.
    pub key: Option<String>,
}

#[derive(Template)]
#[template(path = "jobs/new.html")]
struct ComposerPage {
    shell: Shell,
    system: Scheduled,
    systems: Vec<Scheduled>,
    notice: Option<String>,
    error: Option<Failure>,
    /// Why the viewer cannot run jobs on the system.
    no_account: Option<String>,
    has_no_project: bool,
    outage: Option<String>,
    island: Option<String>,
}

/// Checks the draft for the viewer, and draws the composer with it.
pub async fn render(shell: Shell, mut prefill: Prefill) -> Result<Response, Failure> {
    let app = shell.app.clone();
    let systems = Scheduled::all(&app, &shell.published);
    let system = choose_system(&systems, prefill.system.as_ref())?;
    let cluster = app.cluster(&system.slug)?;

    let account = shell.viewer.as_ref().map(|viewer| ClusterUser::new(cluster, &viewer.person));
    let account = account.transpose();
    let no_account = account.as_ref().err().map(ToString::to_string);
    let user = account.ok().flatten();

    let is_starter = prefill.is_starter || prefill.draft.is_none();
    let mut draft = match &prefill.draft {
        Some(draft) => draft.clone().folded(),
        None => drafts::starter(&cluster.snapshot()).folded(),
    };

    let mut review = Review::default();
    if let Some(user) = &user {
        let mut outcome = review::examine(&app, user, &draft).boxed().await;

        if is_starter && outcome.as_ref().is_ok_and(Examined::lacks_gpu_hours) {
            draft.script = drafts::starter_without_gpu(&draft.script);
            outcome = review::examine(&app, user, &draft).boxed().await;
        }

        match outcome {
            Ok(examined) => review = examined.into_review(user),
            Err(error) => prefill.error = prefill.error.or(Some(error)),
        }
    }
    if let Some((viewer, user)) = shell.viewer.as_ref().zip(user.as_ref()) {
        review.earlier_runs = measurements::earlier_runs(&app, &viewer.person.id, user, &draft)
            .await
            .unwrap_or_default();
    }
    let has_no_project = review.offer.associations.as_ref().is_some_and(Vec::is_empty);

    let start = composition(&shell, cluster, user.as_ref(), &prefill, draft, review);
    let shows_composer = no_account.is_none() || prefill.draft.is_some();
    let island = shows_composer.then(|| islands::render(|| view! { <Composer start /> }));

    let status = prefill.error.as_ref().map_or(StatusCode::OK, |error| status_of(error.code));
    let template = ComposerPage {
        shell,
        system,
        systems,
        notice: prefill.notice,
        error: prefill.error,
        no_account,
        has_no_project,
        outage: cluster.controller_outage(),
        island,
    };
    Ok((status, page(&template)).into_response())
}

fn choose_system(systems: &[Scheduled], name: Option<&SystemName>) -> Result<Scheduled, Failure> {
    let system = match name {
        Some(name) => systems.iter().find(|system| *name == system.slug),
        None => systems.first(),
    };

    let unknown = || Failure::not_found("No such system takes jobs through this portal.");
    system.cloned().ok_or_else(unknown)
}

/// The state that the composer's island starts from.
fn composition(
    shell: &Shell,
    cluster: &Cluster,
    user: Option<&ClusterUser>,
    prefill: &Prefill,
    draft: Draft,
    review: Review,
) -> Composition {
    let system = &cluster.system;
    let typed_arguments = prefill.typed_arguments.clone();
    let storage_key =
        shell.viewer.as_ref().map(|viewer| format!("draft {} {system}", viewer.person.id));

    let record = shell.published.systems.get(system.as_str());
    let ssh_command =
        record.zip(user).and_then(|(record, user)| facts::ssh_command(&record.access, &user.name));

    Composition {
        system: system.to_string(),
        script: draft.script.replace("\r\n", "\n"),
        directory: draft.directory.unwrap_or_default(),
        arguments: typed_arguments.unwrap_or_else(|| arguments::join(&draft.arguments)),
        plugin_options: cluster.settings.plugin_options.clone(),
        is_fresh: prefill.draft.is_none(),
        review,
        key: prefill.key.clone().unwrap_or_else(secret::id),
        csrf_token: shell.csrf_token().to_owned(),
        storage_key,
        ssh_command,
    }
}

#[derive(Deserialize)]
pub(super) struct ComposerQuery {
    system: Option<SystemName>,
    /// The id of a job to run again.
    again: Option<String>,
    /// Whether that job gets the fix that its diagnosis proposes.
    #[serde(default)]
    fix: bool,
    /// Whether it gets the changes that the findings about its use propose.
    #[serde(default)]
    advice: bool,
    /// The path of a script on the cluster.
    file: Option<String>,
    /// The id of a script in a published page.
    script: Option<String>,
    /// The preview that the script is in, if its page is not published.
    preview: Option<String>,
    /// The id of a job after which the starter script is to run.
    after: Option<JobId>,
    /// The partition in which to offer the starter script.
    partition: Option<String>,
    /// The project for which to offer it.
    project: Option<String>,
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Query(query): Query<ComposerQuery>,
) -> Result<Response, AppError> {
    let person = &viewer.person;
    let system = query.system.or_else(|| app.clusters.keys().next().cloned());
    let mut prefill = Prefill { system: system.clone(), ..Prefill::default() };
    let system = system.unwrap_or_default();

    if let Some(id) = &query.again
        && let Ok(found) = FoundJob::recall(&app, person, &system, id).boxed().await
        && let Some(origin) = rerun::Origin::of(&app, &found).await?
    {
        let message =
            format!("Job {id} is part of this {}. You can run it again here.", origin.noun());
        return Ok(done(origin.url, message).into_response());
    }

    let opened = if let Some(id) = &query.again {
        let amendments = rerun::Amendments { fix: query.fix, advice: query.advice };
        Some(rerun::draft(&app, person, &system, id, amendments).await)
    } else if let Some(path) = &query.file {
        Some(drafts::from_file(&app, person, &system, path).await)
    } else if let Some(id) = &query.script {
        let site = preview::previewed_site(&shell, person, query.preview.as_deref()).await?;
        Some(open_published_script(&shell, &site, id).await)
    } else if let Some(earlier) = query.after {
        prefill.is_starter = true;
        Some(drafts::open_starter_after(&app, person, &system, earlier).boxed().await)
    } else if let Some(project) = &query.project {
        prefill.is_starter = true;
        Some(drafts::open_starter_for(&app, &system, project))
    } else {
        prefill.is_starter = true;
        query.partition.map(|partition| drafts::open_starter_in(&app, &system, &partition))
    };

    match opened {
        Some(Ok(OpenedDraft { draft, notice })) => {
            prefill.draft = Some(draft);
            prefill.notice = notice;
        }
        Some(Err(error)) => prefill.error = Some(error),
        None => {}
    }
    Ok(render(shell, prefill).await?)
}

/// Opens a script from one of the site's pages, as this viewer reads it there.
async fn open_published_script(
    shell: &Shell,
    site: &Published,
    id: &str,
) -> Result<OpenedDraft, Failure> {
    let search = || markdown::find_script(site, shell.clearance(), id, shell.unix_name());
    let Some(script) = workers::run(search).await else {
        let message = "That script has changed. Go back, reload its page and open it again.";
        return Err(Failure::not_found(message));
    };

    Ok(OpenedDraft { draft: Draft { script, ..Draft::default() }, notice: None })
}

/// Answers each of the composer's buttons. A form whose sign-in has lapsed is handed back.
pub(super) async fn handle_form(
    State(app): State<App>,
    shell: Shell,
    PostedForm { verified, fields }: PostedForm<Fields>,
) -> Result<Response, AppError> {
    let is_signed_in = shell.viewer.is_some();
    let system = SystemName::new(composer::value_of(&fields, "system"));
    let mut draft = composer::posted_draft(&app, &fields, is_signed_in).await?;

    let outcome = match verified {
        Some(Viewer { person, .. }) => {
            composer::handle_button(&app, &person, &system, &fields, &mut draft).await
        }
        None => Err(lapsed_form(&shell)),
    };
    if let Ok(Some(id)) = outcome {
        let message = format!("Submitted as job {id}.");
        return Ok(done(urls::job(&system, id), message).into_response());
    }

    let notice = composer::skips_fields(&fields, is_signed_in).then(|| {
        "Your script is as you sent it. Once you have signed in, change the fields again."
            .to_owned()
    });
    let prefill = Prefill {
        system: Some(system),
        draft: Some(draft),
        is_starter: false,
        typed_arguments: fields.get("arguments").cloned(),
        notice,
        error: outcome.err(),
        key: fields.get("key").filter(|key| !key.is_empty()).cloned(),
    };

    if is_signed_in {
        return Ok(render(shell, prefill).await?);
    }
    // Drawing the composer reads the script, and a visitor's must not hold an async thread.
    Ok(workers::aside(render(shell, prefill).boxed()).await?)
}

/// Checks the draft for the island, while it is being written.
pub(super) async fn live_review(
    State(app): State<App>,
    Path(system): Path<SystemName>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Json<Review>, AppError> {
    let user = ClusterUser::new(app.cluster(&system)?, &viewer.person)?;
    let is_signed_in = true;
    let draft = composer::posted_draft(&app, &fields, is_signed_in).await?;

    let mut review = review::examine(&app, &user, &draft).await?.into_review(&user);
    review.earlier_runs =
        measurements::earlier_runs(&app, &viewer.person.id, &user, &draft).await?;
    Ok(Json(review))
}
