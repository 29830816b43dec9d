//! A text as readers would see it, while it is being typed.

use axum::{Json, Router, routing::post};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::workers;
use hpc_portal_shared::words;
use serde::{Deserialize, Serialize};

use crate::{
    app::App,
    content::markdown::{Drawing, RenderContext},
    failure::Failure,
    web::{AppError, Editor, Shell, VerifiedForm},
};

pub fn router() -> Router<App> {
    Router::new().route("/live/preview", post(draw))
}

#[derive(Deserialize)]
struct TypedText {
    text: String,
    /// The system whose record the text is part of.
    system: Option<String>,
}

#[derive(Serialize)]
struct DrawnText {
    html: String,
}

async fn draw(
    shell: Shell,
    VerifiedForm(_, typed): VerifiedForm<TypedText, Editor>,
) -> Result<Json<DrawnText>, AppError> {
    let limit = shell.app.config.limits.page_bytes.get().into();
    if typed.text.len() as u64 > limit {
        let message = format!("The text is larger than the limit of {}.", words::bytes(limit));
        return Err(Failure::new(ErrorCode::TooLarge, message).into());
    }

    // The text is gone with the next key, so it must not push published ones out of the cache.
    let context = typed.system.as_deref().map_or(RenderContext::PAGE, RenderContext::on_system);
    let drawing = workers::run(|| Drawing::new(&shell.published, &typed.text, context)).await;

    Ok(Json(DrawnText { html: drawing.html_for(shell.unix_name()) }))
}
