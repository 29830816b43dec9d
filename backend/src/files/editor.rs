//! Editing a text file, without overwriting a version that the editor has not seen.

use askama::Template;
use axum::{
    Router,
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::sftp::{Lane, names};
use hpc_portal_shared::words;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Place, versions, versions::Replacing};
use crate::{
    app::App,
    failure::Failure,
    web,
    web::{AppError, PostedForm, Shell, page},
};

pub fn router() -> Router<App> {
    Router::new().route("/files/edit", get(show).post(save))
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[schema(as = FileText)]
pub struct Text {
    pub text: String,
    /// Of the text that was read. Empty for a new file.
    #[serde(default)]
    pub version: String,
}

fn limit(app: &App) -> u64 {
    app.config.limits.script_bytes.get().into()
}

fn too_large(app: &App) -> String {
    format!("Only files of up to {} can be edited here.", words::bytes(limit(app)))
}

pub async fn read(app: &App, place: &Place) -> Result<Text, Failure> {
    let files = place.files();
    let path = place.resolved().await?;
    if files.size(&path).await? > limit(app) {
        return Err(Failure::invalid(too_large(app)));
    }

    // It may have grown since, and its start must not pass for all of it.
    let bytes = files.read(&path, 0..limit(app) + 1).await?;
    if bytes.len() as u64 > limit(app) {
        return Err(Failure::invalid(too_large(app)));
    }

    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| {
        Failure::invalid("This is not UTF-8 text, so editing it here would damage it.")
    })?;
    Ok(Text { version: versions::of_text(&text), text })
}

/// Takes only what `read` would give back. Returns the new version.
pub async fn write(app: &App, place: &Place, new: &Text) -> Result<String, Failure> {
    place.require_writable()?;
    if new.text.len() as u64 > limit(app) {
        let message = format!("{} Upload this one instead.", too_large(app));
        return Err(Failure::new(ErrorCode::TooLarge, message));
    }
    if new.text.contains('\0') {
        return Err(Failure::invalid("Text cannot hold a NUL. Upload this file instead."));
    }

    let replacing = match new.version.as_str() {
        "" => Replacing::Nothing,
        version => Replacing::Version(version.to_owned()),
    };
    let mut upload = versions::begin(app, place, &replacing, Lane::Brief).await?;
    upload.write(new.text.as_bytes()).await?;
    versions::finish(app, place, replacing, upload).await?;
    Ok(versions::of_text(&new.text))
}

#[derive(Template)]
#[template(path = "files/edit.html")]
struct Editor {
    shell: Shell,
    place: Place,
    form: Text,
    error: Option<String>,
    /// The file as it is now, after a conflict.
    theirs: Option<String>,
}

fn has_only_crlf(text: &str) -> bool {
    text.contains('\n') && !text.replace("\r\n", "").contains(['\r', '\n'])
}

async fn show(shell: Shell, place: Place) -> Result<Response, AppError> {
    place.require_writable()?;
    let form = if place.files().find(&place.path).await?.is_some() {
        read(&shell.app, &place).await?
    } else {
        Text::default()
    };
    if form.text.contains('\r') && !has_only_crlf(&form.text) {
        return Err(Failure::invalid(
            "This file mixes kinds of line end, which a browser would change.",
        )
        .into());
    }
    Ok(page(&Editor { shell, place, form, error: None, theirs: None }))
}

async fn save(
    shell: Shell,
    place: Result<Place, AppError>,
    posted: PostedForm<Text>,
) -> Result<Response, AppError> {
    let PostedForm { verified, fields: mut form } = posted;
    let place = match place {
        Ok(place) => place,
        Err(error) => {
            return Ok((
                error.status,
                page(&Unsaved { shell, error: error.failure.message, text: form.text }),
            )
                .into_response());
        }
    };
    let saved = match verified {
        Some(_) => write_from_browser(&shell.app, &place, &mut form).await,
        None => Err(crate::web::lapsed_form(&shell)),
    };
    let Err(error) = saved else {
        return Ok(web::done(place.url(), "The file is saved.").into_response());
    };

    // The form moves on to another version only together with showing it.
    let mut theirs = None;
    if [ErrorCode::Conflict, ErrorCode::NotFound].contains(&error.code) {
        match read(&shell.app, &place).await {
            // A second press of the button finds its own work.
            Ok(current) if current.text == form.text => {
                return Ok(web::done(place.url(), "The file is saved.").into_response());
            }
            Ok(current) => {
                form.version = current.version;
                theirs = Some(current.text);
            }
            Err(gone) if gone.code == ErrorCode::NotFound => form.version.clear(),
            Err(_) => {}
        }
    }
    let editor = Editor { shell, place, form, error: Some(error.message), theirs };
    Ok((crate::web::status_of(error.code), page(&editor)).into_response())
}

/// Browsers send every line break as CRLF, so the file has to tell which kind is meant.
async fn write_from_browser(app: &App, place: &Place, form: &mut Text) -> Result<String, Failure> {
    if form.version.is_empty() || !has_only_crlf(&read(app, place).await?.text) {
        form.text = form.text.replace("\r\n", "\n");
    }
    write(app, place, form).await
}

/// For when even the file's place cannot be reached.
#[derive(Template)]
#[template(path = "files/unsaved.html")]
struct Unsaved {
    shell: Shell,
    error: String,
    text: String,
}
