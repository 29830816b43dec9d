//! Uploads, streamed from the request to the file.

use std::{collections::HashMap, pin::pin};

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, Multipart, Request, multipart::Field},
    routing::post,
};
use futures_util::{Stream, StreamExt};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::sftp::{Lane, names};
use hpc_portal_shared::words;
use tokio::time::timeout;

use super::{Place, pace::Pace, versions, versions::Replacing};
use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    web,
    web::{AppError, Done, Shell, Typed},
};

/// Room for the names and versions of a page of files.
const MAX_SEEN_BYTES: usize = 256 << 10;
/// How many files an answer names.
const MAX_NAMED: usize = 100;

pub fn router() -> Router<App> {
    Router::new().route("/files/upload", post(take)).layer(DefaultBodyLimit::disable())
}

fn interrupted<E>(_: E) -> Failure {
    Failure::bad_request("The upload broke off, so the file was not changed.")
}

pub fn admit_size(app: &App, bytes: u64) -> Result<(), Failure> {
    let limit = app.config.limits.upload_bytes.get();
    if bytes <= limit {
        return Ok(());
    }
    let message = format!(
        "The file is larger than the limit of {}. Copy it with scp or rsync.",
        words::bytes(limit)
    );
    Err(Failure::new(ErrorCode::TooLarge, message))
}

/// Returns the new version.
pub async fn store<E>(
    app: &App,
    place: &Place,
    replacing: Replacing,
    pieces: impl Stream<Item = Result<Bytes, E>>,
) -> Result<String, Failure> {
    let patience = place.files().stalled_after();
    let mut pieces = pin!(pieces);
    let mut upload = versions::begin(app, place, &replacing, Lane::Uploads).await?;

    while let Some(piece) = timeout(patience, pieces.next()).await.map_err(interrupted)? {
        let piece = piece.map_err(interrupted)?;
        admit_size(app, upload.written + piece.len() as u64)?;
        upload.write(&piece).await?;
    }
    versions::finish(app, place, replacing, upload).await
}

/// The form has its CSRF token first, then `seen`, `saw_all` if its page lists the whole folder, `replace` if it is ticked, then the files.
async fn take(
    shell: Shell,
    viewer: Viewer,
    folder: Place,
    request: Request,
) -> Result<Done, AppError> {
    let typed = Typed::of(&request);
    let pace = Pace::default();
    let parts = Multipart::from_request(request.map(|body| pace.apply(body)), &shell.app).await;
    let mut parts = parts.map_err(|why| Failure::bad_request(why.body_text()))?;
    web::verify_first_part(&viewer, &mut parts).await?;

    let mut stored = Stored::default();
    let Err(mut error) =
        store_all(&shell.app, &folder, &mut parts, &pace, &typed, &mut stored).await
    else {
        let message = stored.sentence();
        let message =
            message.ok_or_else(|| Failure::bad_request("Choose a file first.").at("file"))?;
        return Ok(web::done(folder.url(), message));
    };

    let rest = async {
        while let Ok(Some(mut part)) = parts.next_field().await {
            discard(&mut part, &pace).await;
        }
    };
    timeout(folder.files().stalled_after(), rest).await.ok();

    if let Some(done) = stored.sentence() {
        error.message = format!("{} {done} No other file is.", error.message);
    }
    Err(error.at("file").into())
}

async fn store_all(
    app: &App,
    folder: &Place,
    parts: &mut Multipart,
    pace: &Pace,
    typed: &Typed,
    stored: &mut Stored,
) -> Result<(), Failure> {
    let mut may_replace = false;
    let mut saw_all = false;
    let mut seen: HashMap<String, String> = HashMap::new();

    while let Some(mut part) = parts.next_field().await.map_err(interrupted)? {
        pace.note_progress();
        if part.name() == Some("replace") {
            may_replace = true;
            typed.keep(Bytes::from_static(b"replace=on"));
        }
        saw_all |= part.name() == Some("saw_all");
        if part.name() == Some("seen") {
            seen = read_seen(&mut part).await?;
        }
        let Some(name) = part.file_name().filter(|name| !name.is_empty()) else { continue };

        // How browsers write these three in a part's header.
        let name = name.replace("%22", "\"").replace("%0A", "\n").replace("%0D", "\r");
        let replacing = match seen.remove(&name) {
            _ if !may_replace => Replacing::Nothing,
            Some(version) => Replacing::Version(version),
            None if saw_all => Replacing::Nothing,
            None => Replacing::Anything,
        };
        let is_unseen = may_replace && replacing == Replacing::Nothing;

        let pieces = (&mut part).inspect(|_| pace.note_progress());
        let outcome = async { store(app, &folder.child(&name)?, replacing, pieces).await }.await;
        if let Err(mut error) = outcome {
            if is_unseen && error.code == ErrorCode::Conflict {
                error.message +=
                    " This page did not show it as a file. Reload the page, and look at it first.";
            }
            timeout(folder.files().stalled_after(), discard(&mut part, pace)).await.ok();
            return Err(error);
        }
        stored.add(&name);
    }
    Ok(())
}

/// A browser shows the answer only if it could send all that it had.
async fn discard(part: &mut Field<'_>, pace: &Pace) {
    pace.note_progress();
    while let Ok(Some(_)) = part.chunk().await {
        pace.note_progress();
    }
}

/// The versions that the page showed, by name, as `Listing::versions` writes them.
async fn read_seen(part: &mut Field<'_>) -> Result<HashMap<String, String>, Failure> {
    let mut encoded = Vec::new();
    while let Some(piece) = part.chunk().await.map_err(interrupted)? {
        encoded.extend(piece);
        if encoded.len() > MAX_SEEN_BYTES {
            return Err(Failure::bad_request("The form cannot be read. Reload its page."));
        }
    }
    Ok(url::form_urlencoded::parse(&encoded).into_owned().collect())
}

/// The files of one form that are in their places.
#[derive(Default)]
struct Stored {
    count: usize,
    first_names: Vec<String>,
}

impl Stored {
    fn add(&mut self, name: &str) {
        self.count += 1;
        if self.count <= MAX_NAMED {
            self.first_names.push(names::shown(name));
        }
    }

    fn sentence(&self) -> Option<String> {
        let listed = words::listed(&self.first_names);
        match self.count {
            0 => None,
            1 => Some(format!("{listed} is uploaded.")),
            count @ 2..=MAX_NAMED => Some(format!("{count} files are uploaded: {listed}.")),
            count => Some(format!("The first {count} files are uploaded.")),
        }
    }
}
