//! Asking the help desk about a job. The person reads all of the message before it goes.

use askama::Template;
use axum::{Json, Router, extract::Path, http::StatusCode, response::Response, routing::get};
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::{clock, clock::HOUR, secret};
use hpc_portal_shared::{live::Output, terminal, urls};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Analyst, Found,
    api::JobPath,
    output::{Channel, Follower},
    sources,
};
use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    messages::outbox::{Asker, OutgoingMessage},
    web,
    web::{AppError, Done, Shell, VerifiedForm, page},
};

const LOG_LINES: usize = 60;
const MAX_CHARACTERS: usize = 20_000;
const MAX_IN_AN_HOUR: i64 = 10;

pub fn router() -> Router<App> {
    Router::new().route("/systems/{system}/jobs/{id}/help", get(show).post(ask))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_help_message, send_help_message))
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[schema(as = HelpMessage)]
struct Message {
    question: String,
    /// The job's facts, explanation, script and the end of its log.
    report: String,
}

async fn report(app: &App, found: &Found) -> Result<String, Failure> {
    found.owner()?;
    let job = &found.job;
    let system = &found.cluster.system;
    let diagnosis = Analyst::default().analyse(app, found).await.diagnosis;
    let explanation = diagnosis.map(|it| {
        [
            vec![it.summary],
            it.details,
            it.health_events.iter().map(|it| it.finding.summary()).collect(),
        ]
        .concat()
        .join("\n")
    });
    let mut text = format!(
        "Job {} ({}) on {system} is {}.\n{}\nProject: {}. Nodes: {}. Folder: {}\n\nExplanation\n{}\n",
        job.id,
        job.name,
        job.state,
        app.config.url(&urls::job(system, job.id)),
        job.account.as_deref().unwrap_or("none"),
        job.hostlist.as_deref().unwrap_or("none"),
        job.working_directory.as_deref().unwrap_or("unknown"),
        explanation.or_else(|| job.explanation()).as_deref().unwrap_or("None."),
    );
    let script = sources::as_it_was(app, found)
        .await
        .map_or_else(|error| error.message, |(draft, _)| draft.folded().script);
    text += &format!(
        "\nScript\n{script:.MAX_CHARACTERS$}{}\n",
        if script.chars().count() > MAX_CHARACTERS { "\n[cut]" } else { "" }
    );
    for channel in
        [Some(Channel::Stdout), job.error_path().map(|_| Channel::Stderr)].into_iter().flatten()
    {
        let (Output::Tail { text: log, .. }
        | Output::More { text: log }
        | Output::Absent { why: log }) = Follower::new(channel).next(found).await;
        let log = terminal::plain_text(&log);
        let lines: Vec<String> =
            log.lines().rev().take(LOG_LINES).map(|line| format!("{line:.300}\n")).collect();
        text += &format!(
            "\nEnd of {}\n{}",
            channel.name(),
            lines.into_iter().rev().collect::<String>()
        );
    }
    Ok(text)
}

/// The same message goes only once an hour.
async fn send(app: &App, person: &Person, found: &Found, message: &Message) -> Result<(), Failure> {
    let user = found.owner()?.name;
    let now = clock::now().0;
    let recipient = app.config.site.help_email.clone().filter(|_| app.config.mail.is_some());
    let recipient = recipient.ok_or_else(|| {
        Failure::not_found("This portal is not set up to send mail to the help desk.")
    })?;
    if message.question.trim().is_empty()
        || message.question.len() + message.report.len() > 256 << 10
    {
        return Err(Failure::invalid(
            "Write your question, and keep the whole message under 256 KiB.",
        )
        .at("question"));
    }
    let body = format!(
        "{} (account {user}) asks:\n\n{}\n\n{}",
        person.name,
        message.question.trim(),
        message.report
    )
    .replace("\r\n", "\n")
    .replace('\0', "");
    let mut db = app.db.begin().await?;
    sqlx::query("DELETE FROM help_requests WHERE created_at < $1")
        .bind(now - HOUR)
        .execute(&mut *db)
        .await?;
    let query = sqlx::query(
        "INSERT INTO help_requests (id, person_id, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
    );
    if query
        .bind(secret::hash(&body))
        .bind(&person.id)
        .bind(now)
        .execute(&mut *db)
        .await?
        .rows_affected()
        > 0
    {
        let sent: i64 =
            sqlx::query_scalar("SELECT COUNT(*) FROM help_requests WHERE person_id = $1")
                .bind(&person.id)
                .fetch_one(&mut *db)
                .await?;
        if sent > MAX_IN_AN_HOUR {
            return Err(Failure::new(
                ErrorCode::TooManyMessages,
                format!("You have reached the limit of {MAX_IN_AN_HOUR} messages an hour."),
            ));
        }
        let subject =
            format!("Help with job {} on {}, for {user}", found.job.id, found.cluster.system);
        let letter = OutgoingMessage { recipient, reply_to: person.email.clone(), subject, body };

        let job_id = found.job.id.to_string();
        let asker = Asker { person_id: &person.id, system: &found.cluster.system, job_id: &job_id };
        letter.post_for(&mut db, &asker).await?;
    }
    Ok(db.commit().await?)
}

#[derive(Template)]
#[template(path = "jobs/help.html")]
struct Page {
    shell: Shell,
    path: JobPath,
    message: Message,
}

async fn show(
    shell: Shell,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Response, AppError> {
    let found = Found::load(&shell.app, &viewer.person, &path.system, &path.id).await?;
    let message = Message { report: report(&shell.app, &found).await?, ..Message::default() };
    Ok(page(&Page { shell, path, message }))
}

async fn ask(
    shell: Shell,
    Path(path): Path<JobPath>,
    VerifiedForm(viewer, message): VerifiedForm<Message>,
) -> Result<Done, AppError> {
    let found = Found::recall(&shell.app, &viewer.person, &path.system, &path.id).await?;
    send(&shell.app, &viewer.person, &found, &message).await?;

    let job_page = urls::job(&found.cluster.system, found.job.id);
    Ok(web::done(job_page, "Your message is on its way to the help desk."))
}

/// A message about the job for the help desk, to read and complete
#[utoipa::path(get, path = "/systems/{system}/jobs/{id}/help", tag = "jobs", security(("token" = [])), params(JobPath), responses((status = 200, description = "The draft", body = Message)))]
async fn get_help_message(
    shell: Shell,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Json<Message>, AppError> {
    let found = Found::load(&shell.app, &viewer.person, &path.system, &path.id).await?;
    Ok(Json(Message { report: report(&shell.app, &found).await?, ..Message::default() }))
}

/// Sends it
#[utoipa::path(post, path = "/systems/{system}/jobs/{id}/help", tag = "jobs", security(("token" = [])), params(JobPath), request_body = Message, responses((status = 202, description = "It will be sent")))]
async fn send_help_message(
    shell: Shell,
    viewer: Viewer,
    Path(path): Path<JobPath>,
    Json(message): Json<Message>,
) -> Result<StatusCode, AppError> {
    let found = Found::load(&shell.app, &viewer.person, &path.system, &path.id).await?;
    Ok(send(&shell.app, &viewer.person, &found, &message).await.map(|()| StatusCode::ACCEPTED)?)
}
