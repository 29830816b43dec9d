//! Sending what is due. Mail has no way to drop a repeat, so a letter is marked before it is handed
//! over, and one whose fate is unknown is not sent again.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hpc_portal_base::{
    clock,
    clock::{DAY, HOUR},
    config::Config,
};
use lettre::{AsyncTransport, Message, message::header::ContentType};

use super::outbox::{Stored, WEBHOOK};
use crate::app::App;

const PAUSE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(60);

enum Failure {
    TryLater(anyhow::Error),
    Refused(anyhow::Error),
    InDoubt(anyhow::Error),
}

/// Once the portal is stopping, it ends after the letter that is under way.
pub async fn run(app: App) {
    while !app.stopping.is_cancelled() {
        if let Err(cause) = send_due(&app).await {
            tracing::warn!(%cause, "cannot read the outbox");
        }
        app.stopping.run_until_cancelled(tokio::time::sleep(PAUSE)).await;
    }
}

async fn send_due(app: &App) -> sqlx::Result<()> {
    let query = sqlx::query_as(
        "SELECT * FROM outbox WHERE due <= $1 AND may_be_sent = 0 ORDER BY created_at LIMIT 200",
    );
    let all: Vec<Stored> = query.bind(clock::now().0).fetch_all(&app.db).await?;
    for stored in all.iter().take_while(|_| !app.stopping.is_cancelled()) {
        // No other replica takes it meanwhile.
        let claim = sqlx::query(
            "UPDATE outbox SET due = $1 + $2 WHERE id = $3 AND due <= $1 AND may_be_sent = 0",
        );
        if claim
            .bind(clock::now().0)
            .bind(PATIENCE.as_secs() as i64 * 3)
            .bind(&stored.id)
            .execute(&app.db)
            .await?
            .rows_affected()
            == 0
        {
            continue;
        }
        let outcome = match stored.letter.recipient == WEBHOOK {
            true => call_webhook(&app.config, stored).await.map_err(Failure::TryLater),
            false => mail(app, stored).await,
        };
        if let Err(Failure::TryLater(cause) | Failure::Refused(cause) | Failure::InDoubt(cause)) =
            &outcome
        {
            tracing::warn!("cannot send a message: {cause:#}");
        }
        settle(app, stored, outcome).await?;
    }
    Ok(())
}

async fn settle(app: &App, stored: &Stored, outcome: Result<(), Failure>) -> sqlx::Result<()> {
    let age = clock::now().seconds_since(stored.created_at) as i64;

    let statement = match outcome {
        // The pause grows with the letter's age.
        Err(Failure::TryLater(_)) if age < DAY => {
            sqlx::query("UPDATE outbox SET may_be_sent = 0, due = $1 WHERE id = $2")
                .bind(clock::now().0 + age.clamp(2, HOUR))
        }
        Err(Failure::InDoubt(_)) => return stored.hold(app, None).await,
        Err(Failure::TryLater(cause) | Failure::Refused(cause))
            if stored.is_for_staff(&app.config) =>
        {
            return stored.hold(app, Some(&cause)).await;
        }
        _ => sqlx::query("DELETE FROM outbox WHERE id = $1"),
    };
    statement.bind(&stored.id).execute(&app.db).await.map(drop)
}

/// The key lets a receiver drop a repeat, which follows if its answer is lost.
async fn call_webhook(config: &Config, Stored { id, letter, .. }: &Stored) -> Result<()> {
    let url = config.alerts.webhook_url.as_ref().context("alerts.webhook_url is no longer set")?;
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(PATIENCE)
        .build()?;
    let request = client
        .post(url.expose())
        .header("content-type", "application/json")
        .header("idempotency-key", id);
    let status = request
        .body(letter.body.clone())
        .send()
        .await
        .map_err(reqwest::Error::without_url)?
        .status();
    ensure!(status.is_success(), "the webhook answered {status}");
    Ok(())
}

async fn mail(app: &App, Stored { id, letter, .. }: &Stored) -> Result<(), Failure> {
    let prepare = async {
        let mail = app.config.mail.as_ref().context("[mail] is not set")?;
        let sender = mail.sender()?;
        let mut message = Message::builder()
            .message_id(Some(format!("<{id}@{}>", sender.email.domain())))
            .from(sender)
            .to(letter.recipient.parse()?)
            .subject(&letter.subject);
        if let Some(Ok(address)) = letter.reply_to.as_ref().map(|address| address.parse()) {
            message = message.reply_to(address);
        }
        let message = message.header(ContentType::TEXT_PLAIN).body(letter.body.clone())?;
        // A server that is down is found out while it is still certain that nothing was sent.
        mail.greet(PATIENCE).await?;
        sqlx::query("UPDATE outbox SET may_be_sent = 1 WHERE id = $1")
            .bind(id)
            .execute(&app.db)
            .await?;
        Ok((mail.transport()?, message))
    };
    let (transport, message) = prepare.await.map_err(Failure::TryLater)?;
    match tokio::time::timeout(PATIENCE, transport.send(message))
        .await
        .context("no answer")
        .map_err(Failure::InDoubt)?
    {
        Ok(_) => Ok(()),
        Err(cause) if cause.is_transient() || never_connected(&cause) => {
            Err(Failure::TryLater(cause.into()))
        }
        Err(cause) if cause.is_permanent() || cause.is_client() => {
            Err(Failure::Refused(cause.into()))
        }
        Err(cause) => Err(Failure::InDoubt(cause.into())),
    }
}

/// The server can go down between the greeting and the letter, which has a connection of its own.
fn never_connected(error: &lettre::transport::smtp::Error) -> bool {
    // lettre tells this kind of error apart only in words.
    error.to_string().starts_with("Connection error")
}
