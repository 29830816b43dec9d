//! Mail and webhook calls. Each stays in the database until it has been taken.

use hpc_portal_base::{clock, config::Config, secret};
use hpc_portal_shared::timestamp::Timestamp;
use serde_json::{Value, json};
use sqlx::{AnyConnection, FromRow, Row, any::AnyRow};

/// In place of an address. The URL may be secret, so it is not stored.
pub(super) const WEBHOOK: &str = "webhook";

#[derive(Default, sqlx_macros::FromRow)]
pub struct OutgoingMessage {
    pub recipient: String,
    pub reply_to: Option<String>,
    pub subject: String,
    pub body: String,
}

/// Who is told if a help request does not arrive.
#[derive(Default)]
pub struct Asker<'a> {
    pub person_id: &'a str,
    pub system: &'a str,
    pub job_id: &'a str,
}

impl OutgoingMessage {
    /// Call it in the transaction of the change that it tells of.
    pub async fn post(&self, db: &mut AnyConnection) -> sqlx::Result<()> {
        self.post_for(db, &Asker::default()).await
    }

    pub async fn post_for(&self, db: &mut AnyConnection, asker: &Asker<'_>) -> sqlx::Result<()> {
        let query = sqlx::query(
            "INSERT INTO outbox (id, recipient, reply_to, subject, body, asker_id, asked_on, asked_about, created_at, due)
             VALUES ($1, $2, NULLIF($3, ''), $4, $5, NULLIF($6, ''), NULLIF($7, ''), NULLIF($8, ''), $9, $9)",
        );
        let texts = [
            &secret::id(),
            &self.recipient,
            self.reply_to.as_deref().unwrap_or_default(),
            &self.subject,
            &self.body,
            asker.person_id,
            asker.system,
            asker.job_id,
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
    let letter = |recipient: &str, body: String| OutgoingMessage {
        recipient: recipient.to_owned(),
        subject: subject.to_owned(),
        body,
        ..OutgoingMessage::default()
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

pub struct Stored {
    pub id: String,
    pub created_at: Timestamp,
    pub letter: OutgoingMessage,
    /// Why it was given up, if it is known not to have arrived.
    pub refusal: Option<String>,
    pub asker_id: Option<String>,
    pub asked_on: Option<String>,
    pub asked_about: Option<String>,
}

impl FromRow<'_, AnyRow> for Stored {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            created_at: Timestamp(row.try_get("created_at")?),
            letter: FromRow::from_row(row)?,
            refusal: row.try_get("refusal")?,
            asker_id: row.try_get("asker_id")?,
            asked_on: row.try_get("asked_on")?,
            asked_about: row.try_get("asked_about")?,
        })
    }
}
