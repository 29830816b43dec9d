//! Mail and webhook calls. Each stays in the database until it has been taken.

use std::time::Duration;

use anyhow::{Context, Result};
use lettre::{AsyncTransport, Message, message::header::ContentType, transport::smtp};
use serde_json::{Value, json};
use sqlx::{AnyConnection, FromRow};

use crate::{
    app::App,
    clock::{self, DAY, HOUR},
    config::Config,
    secret,
};

const PAUSE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(120);
/// In place of an address. The URL may be secret, so it is not stored.
const WEBHOOK: &str = "webhook";

#[derive(Default, FromRow)]
pub struct Letter {
    pub recipient: String,
    pub reply_to: Option<String>,
    pub subject: String,
    pub body: String,
}

impl Letter {
    /// Call it in the transaction of the change that it tells of.
    pub async fn post(&self, db: &mut AnyConnection) -> sqlx::Result<()> {
        let query = sqlx::query(
            "INSERT INTO outbox (id, recipient, reply_to, subject, body, created_at, due) VALUES ($1, $2, NULLIF($3, ''), $4, $5, $6, $6)",
        );
        let texts = [
            &secret::id(),
            &self.recipient,
            self.reply_to.as_deref().unwrap_or_default(),
            &self.subject,
            &self.body,
        ];
        // PostgreSQL stores no NUL.
        texts
            .into_iter()
            .fold(query, |query, text| query.bind(text.replace('\0', "")))
            .bind(clock::now().0)
            .execute(db)
            .await
            .map(drop)
    }
}

/// Tells the centre's staff. `details` are for a program at the webhook.
pub async fn alert(
    db: &mut AnyConnection,
    config: &Config,
    subject: &str,
    text: &str,
    mut details: Value,
) -> sqlx::Result<()> {
    let letter = |recipient: &str, body: String| Letter {
        recipient: recipient.to_owned(),
        subject: subject.to_owned(),
        body,
        ..Letter::default()
    };
    for address in &config.alerts.email {
        letter(address, text.to_owned()).post(db).await?;
    }
    if config.alerts.webhook_url.is_some() {
        // Chat services show `text`, and read <…> in it as a link or a mention.
        details["text"] = json!(
            format!("{subject}\n{text}")
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
        );
        letter(WEBHOOK, details.to_string()).post(db).await?;
    }
    Ok(())
}

#[derive(FromRow)]
struct Due {
    id: String,
    created_at: i64,
    #[sqlx(flatten)]
    letter: Letter,
}

pub async fn run(app: App) {
    loop {
        if let Err(cause) = send_due(&app).await {
            tracing::warn!(%cause, "cannot read the outbox");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn send_due(app: &App) -> sqlx::Result<()> {
    let query =
        sqlx::query_as("SELECT * FROM outbox WHERE due <= $1 ORDER BY created_at LIMIT 200");
    let all: Vec<Due> = query.bind(clock::now().0).fetch_all(&app.db).await?;
    for Due { id, created_at, letter } in all {
        let postpone = |seconds: i64, if_due_by: i64| {
            let query = sqlx::query("UPDATE outbox SET due = $1 WHERE id = $2 AND due <= $3");
            query.bind(clock::now().0 + seconds).bind(&id).bind(if_due_by).execute(&app.db)
        };
        // No other replica takes it meanwhile.
        if postpone(PATIENCE.as_secs() as i64 * 2, clock::now().0).await?.rows_affected() == 0 {
            continue;
        }
        if let Err(cause) = tokio::time::timeout(PATIENCE, send(&app.config, &id, letter))
            .await
            .context("no answer")
            .flatten()
        {
            tracing::warn!("cannot send a message: {cause:#}");
            let age = clock::now().0 - created_at;
            if age < DAY && !cause.downcast_ref().is_some_and(smtp::Error::is_permanent) {
                // The pause grows with the letter's age.
                postpone(age.clamp(2, HOUR), i64::MAX).await?;
                continue;
            }
        }
        sqlx::query("DELETE FROM outbox WHERE id = $1").bind(&id).execute(&app.db).await?;
    }
    Ok(())
}

/// `id` lets a receiver drop a repeat, which follows if its answer is lost.
async fn send(config: &Config, id: &str, letter: Letter) -> Result<()> {
    if letter.recipient == WEBHOOK {
        let url =
            config.alerts.webhook_url.as_ref().context("alerts.webhook_url is no longer set")?;
        let client =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?;
        let request = client
            .post(url.expose())
            .header("content-type", "application/json")
            .header("idempotency-key", id);
        let status =
            request.body(letter.body).send().await.map_err(reqwest::Error::without_url)?.status();
        anyhow::ensure!(status.is_success(), "the webhook answered {status}");
        return Ok(());
    }
    let mail = config.mail.as_ref().context("[mail] is not set")?;
    let sender = mail.sender()?;
    let mut message = Message::builder()
        .message_id(Some(format!("<{id}@{}>", sender.email.domain())))
        .from(sender)
        .to(letter.recipient.parse()?)
        .subject(letter.subject);
    if let Some(Ok(address)) = letter.reply_to.map(|address| address.parse()) {
        message = message.reply_to(address);
    }
    mail.transport()?.send(message.header(ContentType::TEXT_PLAIN).body(letter.body)?).await?;
    Ok(())
}
