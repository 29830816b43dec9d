//! Editing a text file, without overwriting a version that the editor has not seen.

use askama::Template;
use axum::{
    Router,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use hpc_portal_shared::words;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Place;
use crate::{
    app::App,
    cluster::sftp::names,
    secret,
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

pub async fn read(app: &App, place: &Place) -> Result<Text, AppError> {
    let (files, path, limit) =
        (place.files(), place.resolved().await?, u64::from(app.config.limits.script_bytes.get()));
    if files.size(&path).await? > limit {
        return Err(AppError::invalid(format!(
            "Only files of up to {} can be edited here.",
            words::bytes(limit)
        )));
    }
    let text = String::from_utf8(files.read(&path, 0..limit).await?)
        .ok()
        .filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| {
        AppError::invalid("This is not UTF-8 text, so editing it here would damage it.")
    })?;
    // A time has whole seconds only, so it could miss a change.
    Ok(Text { version: secret::hash(&text), text })
}

/// Returns the new version.
pub async fn write(app: &App, place: &Place, new: &Text) -> Result<String, AppError> {
    place.require_writable()?;
    let is_new = new.version.is_empty();
    let mut upload = place.files().upload(&place.resolved().await?, !is_new).await?;
    upload.write(new.text.as_bytes()).await?;
    // As late as can be.
    if !is_new && read(app, place).await?.version != new.version {
        return Err(AppError::conflict(
            "The file has changed since you opened it, so your text was not saved.",
        ));
    }
    upload.finish().await?;
    Ok(secret::hash(&new.text))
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
        return Err(AppError::invalid(
            "This file mixes kinds of line end, which a browser would change.",
        ));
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
                page(&Unsaved { shell, error: error.message, text: form.text }),
            )
                .into_response());
        }
    };
    let current = read(&shell.app, &place).await.ok();
    // Browsers send every line break as CRLF.
    if !current.as_ref().is_some_and(|it| has_only_crlf(&it.text)) {
        form.text = form.text.replace("\r\n", "\n");
    }
    let saved = if verified.is_some() {
        write(&shell.app, &place, &form).await
    } else {
        Err(AppError::lapsed_form(&shell))
    };
    let Err(error) = saved else { return Ok(Redirect::to(&place.url()).into_response()) };
    let mut theirs = None;
    if ["conflict", "not_found"].contains(&error.code) {
        (form.version, theirs) =
            current.map_or((String::new(), None), |it| (it.version, Some(it.text)));
    }
    Ok((error.status, page(&Editor { shell, place, form, error: Some(error.message), theirs }))
        .into_response())
}

/// For when even the file's place cannot be reached.
#[derive(Template)]
#[template(path = "files/unsaved.html")]
struct Unsaved {
    shell: Shell,
    error: String,
    text: String,
}
