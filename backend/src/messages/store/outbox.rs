//! The table of messages that have not been taken yet.

use hpc_portal_base::{clock, secret};
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use sqlx::{AnyConnection, AnyPool, FromRow, Row, any::AnyRow};

use crate::database::without_nul;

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

/// A message in the outbox.
pub struct Stored {
    pub id: String,
    pub created_at: Timestamp,
    pub message: OutgoingMessage,
    /// Why the message was given up, if it is known not to have arrived.
    pub refusal: Option<String>,
    /// The person who wrote the message, if it is a help request.
    pub asker_id: Option<String>,
    /// The system of the job that a help request is about.
    pub asked_on: Option<SystemName>,
    /// The id of the job that a help request is about.
    pub asked_about: Option<String>,
}

impl FromRow<'_, AnyRow> for Stored {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let asked_on: Option<String> = row.try_get("asked_on")?;

        Ok(Self {
            id: row.try_get("id")?,
            created_at: Timestamp(row.try_get("created_at")?),
            message: OutgoingMessage::from_row(row)?,
            refusal: row.try_get("refusal")?,
            asker_id: row.try_get("asker_id")?,
            asked_on: asked_on.map(SystemName::from),
            asked_about: row.try_get("asked_about")?,
        })
    }
}

impl OutgoingMessage {
    /// Puts the message in the outbox. Call it in the transaction of the change that it tells of.
    pub async fn post(&self, db: &mut AnyConnection) -> sqlx::Result<()> {
        self.post_for(db, &Asker::default()).await
    }

    /// Puts a help request in the outbox, as `post` does.
    pub async fn post_for(&self, db: &mut AnyConnection, asker: &Asker<'_>) -> sqlx::Result<()> {
        sqlx::query(
            "INSERT INTO outbox
                 (id, recipient, reply_to, subject, body, asker_id, asked_on, asked_about, created_at, due)
             VALUES
                 ($1, $2, NULLIF($3, ''), $4, $5, NULLIF($6, ''), NULLIF($7, ''), NULLIF($8, ''), $9, $9)",
        )
        .bind(secret::id())
        .bind(without_nul(&self.recipient))
        .bind(without_nul(self.reply_to.as_deref().unwrap_or_default()))
        .bind(without_nul(&self.subject))
        .bind(without_nul(&self.body))
        .bind(without_nul(asker.person_id))
        .bind(without_nul(asker.system))
        .bind(without_nul(asker.job_id))
        .bind(clock::now().0)
        .execute(db)
        .await?;
        Ok(())
    }
}

/// The oldest messages that are due, and have surely not gone out.
pub async fn list_due(db: &AnyPool) -> sqlx::Result<Vec<Stored>> {
    sqlx::query_as(
        "SELECT * FROM outbox WHERE due <= $1 AND may_be_sent = 0 ORDER BY created_at LIMIT 200",
    )
    .bind(clock::now().0)
    .fetch_all(db)
    .await
}

/// Keeps other replicas from a message for this many seconds. Returns `false` if one was first.
pub async fn claim(db: &AnyPool, id: &str, seconds: i64) -> sqlx::Result<bool> {
    let outcome = sqlx::query(
        "UPDATE outbox SET due = $1 + $2 WHERE id = $3 AND due <= $1 AND may_be_sent = 0",
    )
    .bind(clock::now().0)
    .bind(seconds)
    .bind(id)
    .execute(db)
    .await?;

    Ok(outcome.rows_affected() > 0)
}

/// Records that a message is about to be handed over, so that it is not sent again.
pub async fn mark_may_be_sent(db: &AnyPool, id: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE outbox SET may_be_sent = 1 WHERE id = $1").bind(id).execute(db).await?;
    Ok(())
}

/// Makes a message that surely did not go out due again after this many seconds.
pub async fn postpone(db: &AnyPool, id: &str, seconds: i64) -> sqlx::Result<()> {
    sqlx::query("UPDATE outbox SET may_be_sent = 0, due = $1 WHERE id = $2")
        .bind(clock::now().0 + seconds)
        .bind(id)
        .execute(db)
        .await?;
    Ok(())
}

/// Leaves a message for an admin. `refusal` is empty if the message may have arrived.
pub async fn hold(db: &AnyPool, id: &str, refusal: &str) -> sqlx::Result<()> {
    sqlx::query(
        "UPDATE outbox SET may_be_sent = 1, due = $1, refusal = NULLIF($2, '') WHERE id = $3",
    )
    .bind(clock::now().0)
    .bind(refusal)
    .bind(id)
    .execute(db)
    .await?;
    Ok(())
}

pub async fn delete(db: &AnyPool, id: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM outbox WHERE id = $1").bind(id).execute(db).await?;
    Ok(())
}

/// Lets a help request with this body be sent once more. It would otherwise be dropped as a repeat.
pub async fn allow_repeat_of_help_request(db: &AnyPool, body: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE help_requests SET id = $1 WHERE id = $2")
        .bind(secret::id())
        .bind(secret::hash(body))
        .execute(db)
        .await?;
    Ok(())
}
