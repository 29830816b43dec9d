//! The outbox. A letter stays in the database until the server has taken it.

use std::time::Duration;

use anyhow::{Context, Result};
use lettre::{AsyncTransport, Message, message::header::ContentType, transport::smtp};

use super::store::{self, Letter};
use crate::{
    app::App,
    clock::{self, DAY, HOUR},
    config::Mail,
};

const PAUSE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn run(app: App) {
    let Some(mail) = &app.config.mail else { return };
    loop {
        if let Err(cause) = send_due(&app, mail).await {
            tracing::warn!(%cause, "cannot read the outbox");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn send_due(app: &App, mail: &Mail) -> sqlx::Result<()> {
    while let Some(letter) = store::take_letter(&app.db, PATIENCE.as_secs() as i64 * 2).await? {
        let retry = send(app, mail, &letter).await.err().and_then(|cause| {
            tracing::warn!("cannot send a notice by e-mail: {cause:#}");
            let age = clock::now().seconds_since(letter.notice.created_at) as i64;
            let is_hopeless =
                cause.downcast_ref().is_some_and(smtp::Error::is_permanent) || age > DAY;
            // The pause grows with the letter's age.
            (!is_hopeless).then(|| clock::now().plus(age.clamp(2, HOUR)))
        });
        store::set_due(&app.db, &letter.notice.id, retry).await?;
    }
    Ok(())
}

async fn send(app: &App, mail: &Mail, Letter { notice, email }: &Letter) -> Result<()> {
    let text = format!(
        "{}\n\n{}\n\nYou asked for this notice. To change that: {}\n",
        notice.text,
        app.config.url(&notice.url),
        app.config.url("/notices")
    );
    let (sender, to) =
        (mail.sender()?, email.as_deref().context("the person has no address")?.parse()?);
    let message = Message::builder()
        .message_id(Some(format!("<{}@{}>", notice.id, sender.email.domain())))
        .from(sender)
        .to(to)
        .subject(&notice.title);
    tokio::time::timeout(
        PATIENCE,
        mail.transport()?.send(message.header(ContentType::TEXT_PLAIN).body(text)?),
    )
    .await??;
    Ok(())
}
