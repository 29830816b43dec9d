//! A message that did not go out, or may not have. It waits for an admin, and whoever asked is
//! told.

use hpc_portal_base::{clock, config::Config};
use hpc_portal_shared::urls;

use super::{
    notices::{self, Notice},
    outbox::{OutgoingMessage, Stored, WEBHOOK},
    store::outbox as store,
};
use crate::{app::App, database::without_nul};

const MAX_REFUSAL_CHARACTERS: usize = 300;

impl Stored {
    /// Whether the message is for the centre's staff. Other messages are copies of notices, which
    /// their readers have in the portal too.
    pub fn is_for_staff(&self, config: &Config) -> bool {
        let recipient = &self.message.recipient;

        self.asker_id.is_some()
            || recipient == WEBHOOK
            || config.alerts.email.contains(recipient)
            || config.site.help_email.as_ref() == Some(recipient)
    }

    /// Leaves the message for an admin. Without a `refusal`, the server may have taken it.
    pub async fn hold(&self, app: &App, refusal: Option<&anyhow::Error>) -> sqlx::Result<()> {
        let title = match refusal {
            Some(_) => "Your message to the help desk was not delivered",
            None => "Your message to the help desk may not have been delivered",
        };
        let text = "The portal's admins can see this, and send it again.";
        self.tell_asker(app, title, text).await?;

        let reason = refusal.map(|cause| format!("{cause:#}")).unwrap_or_default();
        let reason: String = without_nul(&reason).chars().take(MAX_REFUSAL_CHARACTERS).collect();
        store::hold(&app.db, &self.id, &reason).await
    }

    /// If the message is a help request, gives its writer a notice and lets them send it again.
    pub async fn tell_asker(&self, app: &App, title: &str, text: &str) -> sqlx::Result<()> {
        let Self {
            asker_id: Some(asker_id), asked_on: Some(system), asked_about: Some(job), ..
        } = self
        else {
            return Ok(());
        };
        let OutgoingMessage { recipient, subject, body, .. } = &self.message;

        store::allow_repeat_of_help_request(&app.db, body).await?;

        let url = match job.parse() {
            Ok(id) => urls::job(system, id),
            Err(_) => "/jobs".to_owned(),
        };
        let notice = Notice {
            id: notices::id_of(asker_id, &self.id, Some(self.created_at), title),
            system: system.clone(),
            job_id: Some(job.clone()),
            event: "help".to_owned(),
            title: title.to_owned(),
            text: format!("{subject}.\n{text} You can also write to {recipient} yourself."),
            url,
            created_at: clock::now(),
            unread: 1,
        };
        notices::add(app, asker_id, &notice, false).await
    }
}
