//! Sending what is due. Mail has no way to drop a repeat, so a message is marked before it is
//! handed over, and one whose fate is unknown is not sent again.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hpc_portal_base::{
    clock,
    clock::{DAY, HOUR},
    config::Config,
};
use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, header::ContentType},
    transport::smtp,
};
use reqwest::redirect::Policy;

use super::{
    outbox::{OutgoingMessage, Stored, WEBHOOK},
    store::outbox as store,
};
use crate::app::App;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// For this long, no other replica takes a message that is being sent.
const CLAIM_SECONDS: i64 = SEND_TIMEOUT.as_secs() as i64 * 3;

/// A message is not tried again once it is this old.
const MAX_RETRY_AGE_SECONDS: i64 = DAY;
const MIN_RETRY_DELAY_SECONDS: i64 = 2;
const MAX_RETRY_DELAY_SECONDS: i64 = HOUR;

enum SendError {
    TryLater(anyhow::Error),
    Refused(anyhow::Error),
    /// The server may have taken the message.
    InDoubt(anyhow::Error),
}

impl SendError {
    fn cause(&self) -> &anyhow::Error {
        match self {
            Self::TryLater(cause) | Self::Refused(cause) | Self::InDoubt(cause) => cause,
        }
    }
}

impl From<smtp::Error> for SendError {
    fn from(cause: smtp::Error) -> Self {
        if cause.is_transient() || never_connected(&cause) {
            Self::TryLater(cause.into())
        } else if cause.is_permanent() || cause.is_client() {
            Self::Refused(cause.into())
        } else {
            Self::InDoubt(cause.into())
        }
    }
}

/// The server can go down between the greeting and the message, which has a connection of its own.
fn never_connected(error: &smtp::Error) -> bool {
    // lettre tells this kind of error apart only in words.
    error.to_string().starts_with("Connection error")
}

/// Sends messages as they fall due. Once the portal is stopping, it ends after the one under way.
pub async fn run(app: App) {
    while !app.stopping.is_cancelled() {
        if let Err(cause) = send_due(&app).await {
            tracing::warn!(%cause, "cannot read the outbox");
        }

        app.stopping.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL)).await;
    }
}

async fn send_due(app: &App) -> sqlx::Result<()> {
    for stored in store::list_due(&app.db).await? {
        if app.stopping.is_cancelled() {
            break;
        }
        if !store::claim(&app.db, &stored.id, CLAIM_SECONDS).await? {
            continue;
        }

        match send(app, &stored).await {
            Ok(()) => store::delete(&app.db, &stored.id).await?,
            Err(error) => {
                tracing::warn!("cannot send a message: {:#}", error.cause());
                settle_failure(app, &stored, error).await?;
            }
        }
    }
    Ok(())
}

async fn send(app: &App, stored: &Stored) -> Result<(), SendError> {
    if stored.message.recipient == WEBHOOK {
        call_webhook(&app.config, stored).await.map_err(SendError::TryLater)
    } else {
        send_mail(app, stored).await
    }
}

/// Postpones a message that failed, leaves it for an admin, or drops it.
async fn settle_failure(app: &App, stored: &Stored, error: SendError) -> sqlx::Result<()> {
    let age = clock::now().seconds_since(stored.created_at) as i64;

    match error {
        SendError::TryLater(_) if age < MAX_RETRY_AGE_SECONDS => {
            // The delay grows with the message's age.
            let delay = age.clamp(MIN_RETRY_DELAY_SECONDS, MAX_RETRY_DELAY_SECONDS);
            store::postpone(&app.db, &stored.id, delay).await
        }
        SendError::TryLater(cause) | SendError::Refused(cause) => {
            if stored.is_for_staff(&app.config) {
                stored.hold(app, Some(&cause)).await
            } else {
                store::delete(&app.db, &stored.id).await
            }
        }
        SendError::InDoubt(_) => stored.hold(app, None).await,
    }
}

async fn call_webhook(config: &Config, stored: &Stored) -> Result<()> {
    let url = config.alerts.webhook_url.as_ref().context("alerts.webhook_url is no longer set")?;
    let client =
        reqwest::Client::builder().redirect(Policy::none()).timeout(SEND_TIMEOUT).build()?;

    let request = client
        .post(url.expose())
        .header("content-type", "application/json")
        // The key lets a receiver drop a repeat, which follows if its answer is lost.
        .header("idempotency-key", &stored.id)
        .body(stored.message.body.clone());
    let response = request.send().await.map_err(reqwest::Error::without_url)?;

    let status = response.status();
    ensure!(status.is_success(), "the webhook answered {status}");
    Ok(())
}

async fn send_mail(app: &App, stored: &Stored) -> Result<(), SendError> {
    let (transport, mail) = prepare_mail(app, stored).await.map_err(SendError::TryLater)?;

    let outcome = tokio::time::timeout(SEND_TIMEOUT, transport.send(mail)).await;
    let answer = outcome.context("no answer").map_err(SendError::InDoubt)?;

    answer.map(drop).map_err(SendError::from)
}

/// Does all that comes before a message is handed over. If this fails, nothing has been sent.
async fn prepare_mail(
    app: &App,
    stored: &Stored,
) -> Result<(AsyncSmtpTransport<Tokio1Executor>, Message)> {
    let settings = app.config.mail.as_ref().context("[mail] is not set")?;
    let mail = compose(settings.sender()?, &stored.id, &stored.message)?;

    // A server that is down is found out while it is still certain that nothing was sent.
    settings.greet(SEND_TIMEOUT).await?;
    store::mark_may_be_sent(&app.db, &stored.id).await?;

    Ok((settings.transport()?, mail))
}

fn compose(sender: Mailbox, id: &str, message: &OutgoingMessage) -> Result<Message> {
    let message_id = format!("<{id}@{}>", sender.email.domain());
    let mut builder = Message::builder()
        .message_id(Some(message_id))
        .from(sender)
        .to(message.recipient.parse()?)
        .subject(&message.subject);

    if let Some(reply_to) = &message.reply_to
        && let Ok(address) = reply_to.parse()
    {
        builder = builder.reply_to(address);
    }

    Ok(builder.header(ContentType::TEXT_PLAIN).body(message.body.clone())?)
}
