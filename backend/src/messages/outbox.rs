//! Mail and webhook calls. Each stays in the database until it has been taken.

use hpc_portal_base::config::Config;
use serde_json::Value;
use sqlx::AnyConnection;

pub use super::store::outbox::{Asker, OutgoingMessage, Stored};

/// The recipient of a webhook call. The URL may be secret, so it is not stored.
pub(super) const WEBHOOK: &str = "webhook";

/// Tells the centre's staff. `details` are for a program at the webhook.
pub async fn alert(
    db: &mut AnyConnection,
    config: &Config,
    subject: &str,
    text: &str,
    mut details: Value,
) -> sqlx::Result<()> {
    let message_to = |recipient: &str, body: String| OutgoingMessage {
        recipient: recipient.to_owned(),
        reply_to: None,
        subject: subject.to_owned(),
        body,
    };

    for address in &config.alerts.email {
        message_to(address, text.to_owned()).post(db).await?;
    }

    if config.alerts.webhook_url.is_some() {
        details["text"] = escape_for_chat(&format!("{subject}\n{text}")).into();
        message_to(WEBHOOK, details.to_string()).post(db).await?;
    }
    Ok(())
}

/// Chat services show a call's `text`, and read `<…>` in it as a link or a mention.
fn escape_for_chat(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
