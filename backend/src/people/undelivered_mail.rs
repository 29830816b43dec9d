//! Messages that were refused, or may not have gone out. An admin decides.

use axum::{
    Router,
    extract::{Path, State},
    routing::post,
};
use hpc_portal_base::clock;
use sqlx::AnyPool;

use crate::{
    app::App,
    audit::Actor,
    failure::Failure,
    messages::outbox::Stored,
    web,
    web::{Admin, AppError, Done, Fields, VerifiedForm},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin/outbox/{id}", post(decide))
}

pub async fn in_doubt(db: &AnyPool) -> sqlx::Result<Vec<Stored>> {
    sqlx::query_as(
        "SELECT * FROM outbox WHERE may_be_sent = 1 AND due <= $1 ORDER BY created_at LIMIT 100",
    )
    .bind(clock::now().0)
    .fetch_all(db)
    .await
}

async fn decide(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(Admin(viewer), fields): VerifiedForm<Fields, Admin>,
) -> Result<Done, AppError> {
    let is_discarded = fields.contains_key("discard");
    let (statement, action, outcome) = if is_discarded {
        (
            "DELETE FROM outbox WHERE id = $1 AND may_be_sent = 1 AND due <= $2 RETURNING *",
            "discarded the message",
            "The message is discarded.",
        )
    } else {
        (
            "UPDATE outbox SET may_be_sent = 0, refusal = NULL, created_at = $2
             WHERE id = $1 AND may_be_sent = 1 AND due <= $2 RETURNING *",
            "resent the message",
            "The message will be sent again.",
        )
    };

    let mut db = app.db.begin().await?;
    let query = sqlx::query_as(statement).bind(id.replace('\0', "")).bind(clock::now().0);
    let mut changed: Vec<Stored> = query.fetch_all(&mut *db).await?;
    let stored = changed.pop().ok_or_else(|| {
        Failure::conflict("This message has been sent again or discarded already.")
    })?;

    let detail = format!("To {}", stored.letter.recipient);
    Actor::from(&viewer.person).did(&mut *db, action, &stored.letter.subject, &detail).await?;
    db.commit().await?;

    if is_discarded {
        let title = "Your message to the help desk will not be sent again";
        if let Err(cause) = stored.tell_asker(&app, title, "An admin has discarded it.").await {
            tracing::warn!(%cause, "cannot tell of a discarded help request");
        }
    }
    Ok(web::done("/admin", outcome))
}
