//! The page on which a job's owner writes to the help desk.

use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use hpc_portal_api_types::jobs::HelpMessage;
use hpc_portal_shared::urls;

use crate::{
    app::App,
    identity::Viewer,
    jobs::{find::FoundJob, help, params::JobPath},
    web::{AppError, Done, Shell, VerifiedForm, done, page},
};

#[derive(Template)]
#[template(path = "jobs/help.html")]
struct HelpPage {
    shell: Shell,
    path: JobPath,
    message: HelpMessage,
    /// The help desk's address, if the portal can send mail to it.
    recipient: Option<String>,
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Response, AppError> {
    let found = FoundJob::load(&app, &viewer.person, &path.system, &path.id).await?;
    let message = help::draft_message(&app, &found).await?;
    let recipient = help::recipient(&app).map(str::to_owned);

    Ok(page(&HelpPage { shell, path, message, recipient }))
}

pub(super) async fn send(
    State(app): State<App>,
    Path(path): Path<JobPath>,
    VerifiedForm(viewer, message): VerifiedForm<HelpMessage>,
) -> Result<Done, AppError> {
    let found = FoundJob::recall(&app, &viewer.person, &path.system, &path.id).await?;
    help::send(&app, &found, &message).await?;

    let job_url = urls::job(&found.cluster.system, found.job.id);
    Ok(done(job_url, "Your message is on its way to the help desk."))
}
