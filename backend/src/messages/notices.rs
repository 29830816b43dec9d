//! Notices, which people read in the portal and can have sent by mail too.

pub use hpc_portal_api_types::notices::Notice;
use hpc_portal_base::{config::Config, secret};
use hpc_portal_shared::timestamp::Timestamp;

pub use super::store::notices::{for_person, mark_read, sent_at};
use super::{outbox::OutgoingMessage, store::notices as store};
use crate::app::App;

/// A notice's id. It is the same on every replica and after a restart, so nothing is told twice.
pub fn id_of(person_id: &str, job: &str, submitted: Option<Timestamp>, event: &str) -> String {
    let submitted = submitted.unwrap_or_default().0;
    secret::hash(format!("{person_id} {job} {submitted} {event}"))
}

/// Gives a person a notice, unless they have it already.
pub async fn add(app: &App, person_id: &str, notice: &Notice, by_email: bool) -> sqlx::Result<()> {
    let mut transaction = app.db.begin().await?;
    let is_new = store::insert(&mut transaction, person_id, notice).await?;
    let address = store::email_address(&mut transaction, person_id).await?;

    let should_mail = is_new && by_email && app.config.mail.is_some();
    if should_mail && let Some(recipient) = address {
        as_mail(&app.config, notice, recipient).post(&mut transaction).await?;
    }

    transaction.commit().await
}

fn as_mail(config: &Config, notice: &Notice, recipient: String) -> OutgoingMessage {
    let url = config.url(&notice.url);
    let settings = config.url("/notices");
    let body = format!(
        "{}\n\n{url}\n\nYou asked for this notice. To change that: {settings}\n",
        notice.text
    );

    OutgoingMessage { recipient, subject: notice.title.clone(), body, reply_to: None }
}
