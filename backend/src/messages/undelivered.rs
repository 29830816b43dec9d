//! A message that did not go out, or may not have. It waits for an admin, and whoever asked is told.

use hpc_portal_base::{clock, config::Config, secret};
use hpc_portal_shared::urls;

use super::{
    notices,
    notices::Notice,
    outbox::{OutgoingMessage, Stored, WEBHOOK},
};
use crate::app::App;

const MAX_CHARACTERS: usize = 300;

impl Stored {
    /// Other letters are copies of notices, which their readers have in the portal too.
    pub fn is_for_staff(&self, config: &Config) -> bool {
        let recipient = &self.letter.recipient;

        self.asker_id.is_some()
            || recipient == WEBHOOK
            || config.alerts.email.contains(recipient)
            || config.site.help_email.as_ref() == Some(recipient)
    }

    /// Without a `refusal`, the server may have taken it.
    pub async fn hold(&self, app: &App, refusal: Option<&anyhow::Error>) -> sqlx::Result<()> {
        let title = match refusal {
            Some(_) => "Your message to the help desk was not delivered",
            None => "Your message to the help desk may not have been delivered",
        };
        let text = "The portal's admins can see this, and send it again.";
        self.tell_asker(app, title, text).await?;

        let reason = refusal.map(|cause| format!("{cause:#}")).unwrap_or_default();
        let reason: String = reason.replace('\0', "").chars().take(MAX_CHARACTERS).collect();
        sqlx::query(
            "UPDATE outbox SET may_be_sent = 1, due = $1, refusal = NULLIF($2, '') WHERE id = $3",
        )
        .bind(clock::now().0)
        .bind(reason)
        .bind(&self.id)
        .execute(&app.db)
        .await
        .map(drop)
    }

    pub async fn tell_asker(&self, app: &App, title: &str, text: &str) -> sqlx::Result<()> {
        let (Some(asker), Some(system), Some(job)) =
            (&self.asker_id, &self.asked_on, &self.asked_about)
        else {
            return Ok(());
        };

        // Or the same message, sent once more, would be dropped as a repeat.
        sqlx::query("UPDATE help_requests SET id = $1 WHERE id = $2")
            .bind(secret::id())
            .bind(secret::hash(&self.letter.body))
            .execute(&app.db)
            .await?;

        let OutgoingMessage { recipient, subject, .. } = &self.letter;
        let notice = Notice {
            id: Notice::id_of(asker, &self.id, Some(self.created_at), title),
            system: system.clone(),
            job_id: Some(job.clone()),
            event: "help".to_owned(),
            title: title.to_owned(),
            text: format!("{subject}.\n{text} You can also write to {recipient} yourself."),
            url: job.parse().map_or_else(|_| "/jobs".to_owned(), |id| urls::job(system, id)),
            created_at: clock::now(),
            unread: 1,
        };
        notices::add(app, asker, &notice, false).await
    }
}
