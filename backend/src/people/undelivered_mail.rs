//! Messages that were refused, or may not have gone out. An admin decides what becomes of each.

use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use sqlx::{AnyConnection, AnyPool};

use super::store::outbox;
use crate::{app::App, audit::Actor, failure::Failure, messages::outbox::Stored};

/// The oldest of the messages that wait for an admin.
pub async fn in_doubt(db: &AnyPool) -> sqlx::Result<Vec<Stored>> {
    outbox::in_doubt(db, clock::now()).await
}

pub async fn resend(db: &AnyPool, admin: &Person, id: &str) -> Result<(), Failure> {
    let mut transaction = db.begin().await?;
    let requeued = outbox::requeue(&mut transaction, id, clock::now()).await?;
    let stored = requeued.ok_or_else(already_decided)?;

    record(&mut transaction, admin, "resent the message", &stored).await?;
    transaction.commit().await?;

    Ok(())
}

/// Deletes a message. If it was a help request, the person who asked is told.
pub async fn discard(app: &App, admin: &Person, id: &str) -> Result<(), Failure> {
    let mut transaction = app.db.begin().await?;
    let deleted = outbox::delete(&mut transaction, id, clock::now()).await?;
    let stored = deleted.ok_or_else(already_decided)?;

    record(&mut transaction, admin, "discarded the message", &stored).await?;
    transaction.commit().await?;

    let title = "Your message to the help desk will not be sent again";
    if let Err(cause) = stored.tell_asker(app, title, "An admin has discarded it.").await {
        tracing::warn!(%cause, "cannot tell of a discarded help request");
    }

    Ok(())
}

/// Writes an admin's decision to the audit log.
async fn record(
    db: &mut AnyConnection,
    admin: &Person,
    action: &str,
    stored: &Stored,
) -> sqlx::Result<()> {
    let message = &stored.message;
    let detail = format!("To {}", message.recipient);

    Actor::from(admin).record(db, action, &message.subject, &detail).await
}

fn already_decided() -> Failure {
    Failure::conflict("This message has been sent again or discarded already.")
}
