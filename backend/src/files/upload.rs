//! Uploads, streamed from the request to the file.

use std::{pin::pin, time::Duration};

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Multipart},
    http::StatusCode,
    response::Redirect,
    routing::post,
};
use futures_util::{Stream, StreamExt};
use hpc_portal_shared::words;

use super::Place;
use crate::{
    app::App,
    auth::Viewer,
    web::{self, AppError, Shell},
};

const STALLED_AFTER: Duration = Duration::from_secs(120);

pub fn router() -> Router<App> {
    Router::new().route("/files/upload", post(take)).layer(DefaultBodyLimit::disable())
}

fn interrupted<E>(_: E) -> AppError {
    AppError::bad_request("The upload broke off, so the file was not changed.")
}

pub fn admit_size(app: &App, bytes: u64) -> Result<(), AppError> {
    let limit = app.config.limits.upload_bytes.get();
    if bytes <= limit {
        return Ok(());
    }
    let message = format!(
        "The file is larger than the limit of {}. Copy it with scp or rsync.",
        words::bytes(limit)
    );
    Err(AppError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message))
}

pub async fn store<E>(
    app: &App,
    place: &Place,
    may_replace: bool,
    pieces: impl Stream<Item = Result<Bytes, E>>,
) -> Result<(), AppError> {
    place.require_writable()?;
    let mut pieces = pin!(pieces);
    let mut upload = place.files().upload(&place.resolved().await?, may_replace).await?;
    while let Some(piece) =
        tokio::time::timeout(STALLED_AFTER, pieces.next()).await.map_err(interrupted)?
    {
        let piece = piece.map_err(interrupted)?;
        admit_size(app, upload.written + piece.len() as u64)?;
        upload.write(&piece).await?;
    }
    Ok(upload.finish().await?)
}

/// The form has its CSRF token first, then `replace` if it is ticked, then the files.
async fn take(
    shell: Shell,
    viewer: Viewer,
    folder: Place,
    mut parts: Multipart,
) -> Result<Redirect, AppError> {
    web::verify_first_part(&viewer, &mut parts).await?;
    let (mut may_replace, mut outcome) =
        (false, Err(AppError::bad_request("Choose a file first.")));
    while let Some(mut part) = parts.next_field().await.map_err(interrupted)? {
        may_replace |= part.name() == Some("replace");
        if let Some(name) = part.file_name().filter(|name| !name.is_empty()) {
            // How browsers write these three in a part's header.
            let name = name.replace("%22", "\"").replace("%0A", "\n").replace("%0D", "\r");
            outcome =
                async { store(&shell.app, &folder.child(&name)?, may_replace, &mut part).await }
                    .await;
            if outcome.is_err() {
                // A browser shows the answer only if it could send all that it had.
                let rest = async { while let Ok(Some(_)) = part.chunk().await {} };
                tokio::time::timeout(STALLED_AFTER, rest).await.ok();
                break;
            }
        }
    }
    outcome.map(|()| Redirect::to(&folder.url()))
}
