//! The form with which an admin sends an undelivered message again, or discards it.

use axum::extract::{Path, State};

use crate::{
    app::App,
    people::undelivered_mail,
    web::{self, Admin, AppError, Done, Fields, VerifiedForm},
};

pub async fn decide(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(Admin(viewer), fields): VerifiedForm<Fields, Admin>,
) -> Result<Done, AppError> {
    if fields.contains_key("discard") {
        undelivered_mail::discard(&app, &viewer.person, &id).await?;
        return Ok(web::done("/admin", "The message is discarded."));
    }

    undelivered_mail::resend(&app.db, &viewer.person, &id).await?;
    Ok(web::done("/admin", "The message will be sent again."))
}
