//! Asking the help desk about a job. The person reads all of the message before it goes.

use hpc_portal_api_types::{
    error::ErrorCode,
    jobs::{HelpMessage, OutputStream},
};
use hpc_portal_base::{clock, clock::HOUR, secret};
use hpc_portal_shared::{job::Diagnosis, live::Output, names::UserName, terminal, urls};

use super::{diagnose::Analyst, drafts, find::FoundJob, output::Follower, store::help_requests};
use crate::{
    app::App,
    failure::Failure,
    messages::outbox::{Asker, OutgoingMessage},
};

const MAX_LOG_LINES: usize = 60;
const MAX_LINE_CHARACTERS: usize = 300;
const MAX_SCRIPT_CHARACTERS: usize = 20_000;
const MAX_MESSAGE_BYTES: usize = 256 << 10;
const MAX_MESSAGES_PER_HOUR: i64 = 10;

/// A message with a report on the job, to which its owner adds a question.
pub async fn draft_message(app: &App, found: &FoundJob) -> Result<HelpMessage, Failure> {
    found.owner()?;

    let mut report = facts_section(app, found).await;
    report += &script_section(app, found).await;
    report += &log_section(found, OutputStream::Stdout).await;
    if found.job.error_path().is_some() {
        report += &log_section(found, OutputStream::Stderr).await;
    }

    Ok(HelpMessage { question: String::new(), report })
}

async fn facts_section(app: &App, found: &FoundJob) -> String {
    let job = &found.job;
    let system = &found.cluster.system;
    let diagnosis = Analyst::default().analyse(app, found).await.diagnosis;
    let explanation = diagnosis.map(explain).or_else(|| job.explanation());

    format!(
        "Job {} ({}) on {system} is {}.\n{}\nProject: {}. Nodes: {}. Folder: {}\n\nExplanation\n{}\n",
        job.id,
        job.name,
        job.state,
        app.config.url(&urls::job(system, job.id)),
        job.account.as_deref().unwrap_or("none"),
        job.hostlist.as_deref().unwrap_or("none"),
        job.working_directory.as_deref().unwrap_or("unknown"),
        explanation.as_deref().unwrap_or("None."),
    )
}

fn explain(diagnosis: Diagnosis) -> String {
    let mut lines = vec![diagnosis.summary];
    lines.extend(diagnosis.details);
    lines.extend(diagnosis.health_events.iter().map(|event| event.finding.summary()));
    lines.join("\n")
}

async fn script_section(app: &App, found: &FoundJob) -> String {
    let script = match drafts::as_submitted(app, found).await {
        Ok(opened) => opened.draft.folded().script,
        Err(error) => error.message,
    };
    let ending = if script.chars().count() > MAX_SCRIPT_CHARACTERS { "\n[cut]" } else { "" };

    format!("\nScript\n{script:.MAX_SCRIPT_CHARACTERS$}{ending}\n")
}

async fn log_section(found: &FoundJob, stream: OutputStream) -> String {
    let log = match Follower::new(stream).next(found).await {
        Output::Tail { text, .. } | Output::More { text } => text,
        Output::Absent { why } => why,
    };
    let log = terminal::plain_text(&log);
    let skipped_lines = log.lines().count().saturating_sub(MAX_LOG_LINES);

    let mut section = format!("\nEnd of {}\n", stream.name());
    for line in log.lines().skip(skipped_lines) {
        section += &format!("{line:.MAX_LINE_CHARACTERS$}\n");
    }
    section
}

/// The help desk's address, if the portal can send mail to it.
pub fn recipient(app: &App) -> Option<&str> {
    app.config.mail.as_ref()?;
    app.config.site.help_email.as_deref()
}

/// Puts the message in the outbox. The same message goes only once an hour.
pub async fn send(app: &App, found: &FoundJob, message: &HelpMessage) -> Result<(), Failure> {
    let person = &found.person;
    let user = found.owner()?.name;
    let now = clock::now();
    let mail = compose_mail(app, found, &user, message)?;

    let mut transaction = app.db.begin().await?;
    help_requests::delete_before(&mut transaction, now.plus(-HOUR)).await?;

    let digest = secret::hash(&mail.body);
    let is_new = help_requests::insert(&mut transaction, &digest, &person.id, now).await?;
    if is_new {
        if help_requests::count(&mut transaction, &person.id).await? > MAX_MESSAGES_PER_HOUR {
            return Err(Failure::new(
                ErrorCode::TooManyMessages,
                format!("You have reached the limit of {MAX_MESSAGES_PER_HOUR} messages an hour."),
            ));
        }

        let job_id = found.job.id.to_string();
        let asker = Asker { person_id: &person.id, system: &found.cluster.system, job_id: &job_id };
        mail.post_for(&mut transaction, &asker).await?;
    }

    Ok(transaction.commit().await?)
}

fn compose_mail(
    app: &App,
    found: &FoundJob,
    user: &UserName,
    message: &HelpMessage,
) -> Result<OutgoingMessage, Failure> {
    let Some(help_desk) = recipient(app) else {
        return Err(Failure::not_found("This portal is not set up to send mail to the help desk."));
    };

    let question = message.question.trim();
    if question.is_empty() || message.question.len() + message.report.len() > MAX_MESSAGE_BYTES {
        let why = "Write your question, and keep the whole message under 256 KiB.";
        return Err(Failure::invalid(why).at("question"));
    }

    let person = &found.person;
    let body =
        format!("{} (account {user}) asks:\n\n{question}\n\n{}", person.name, message.report);
    Ok(OutgoingMessage {
        recipient: help_desk.to_owned(),
        reply_to: person.email.clone(),
        subject: format!("Help with job {} on {}, for {user}", found.job.id, found.cluster.system),
        body: body.replace("\r\n", "\n").replace('\0', ""),
    })
}
