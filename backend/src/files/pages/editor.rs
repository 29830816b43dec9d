//! The editor for text files. A save that fails always hands the text back.

use askama::Template;
use axum::response::{IntoResponse, Response};
use hpc_portal_api_types::{error::ErrorCode, files::FileText};
use hpc_portal_cluster::sftp::names;

use crate::{
    failure::Failure,
    files::{location::FileLocation, text},
    web::{self, AppError, PostedForm, Shell, page},
};

#[derive(Template)]
#[template(path = "files/edit.html")]
struct EditorPage {
    shell: Shell,
    location: FileLocation,
    form: FileText,
    error: Option<String>,
    /// The file's present text, after a conflict.
    newer_text: Option<String>,
}

impl EditorPage {
    /// The address of the file's page, or of its folder's if there is no file yet.
    fn cancel_url(&self) -> String {
        if self.form.version.is_empty() {
            self.location.url_of(self.location.parent_path())
        } else {
            self.location.url()
        }
    }
}

/// The page that hands a text back when even the file's location cannot be reached.
#[derive(Template)]
#[template(path = "files/unsaved.html")]
struct UnsavedPage {
    shell: Shell,
    error: String,
    text: String,
}

pub async fn show(shell: Shell, location: FileLocation) -> Result<Response, AppError> {
    let form = text::read_for_browser(&shell.app, &location).await?;
    Ok(page(&EditorPage { shell, location, form, error: None, newer_text: None }))
}

pub async fn save(
    shell: Shell,
    location: Result<FileLocation, AppError>,
    posted: PostedForm<FileText>,
) -> Response {
    let PostedForm { verified, fields: mut form } = posted;
    let location = match location {
        Ok(location) => location,
        Err(error) => {
            let unsaved = UnsavedPage { shell, error: error.failure.message, text: form.text };
            return (error.status, page(&unsaved)).into_response();
        }
    };

    let outcome = match verified {
        Some(_) => text::write_from_browser(&shell.app, &location, &mut form).await,
        None => Err(web::lapsed_form(&shell)),
    };

    match outcome {
        Ok(_) => saved(&location),
        Err(failure) => hand_back(shell, location, form, failure).await,
    }
}

fn saved(location: &FileLocation) -> Response {
    web::done(location.url(), "The file is saved.").into_response()
}

/// Shows the editor again after a failed save, beside the file's text if that has changed.
async fn hand_back(
    shell: Shell,
    location: FileLocation,
    mut form: FileText,
    failure: Failure,
) -> Response {
    // The form moves on to another version only together with showing it.
    let mut newer_text = None;
    if matches!(failure.code, ErrorCode::Conflict | ErrorCode::NotFound) {
        match text::read(&shell.app, &location).await {
            // A second press of the button finds its own work.
            Ok(current) if current.text == form.text => return saved(&location),
            Ok(current) => {
                form.version = current.version;
                newer_text = Some(current.text);
            }
            Err(gone) if gone.code == ErrorCode::NotFound => form.version.clear(),
            Err(_) => {}
        }
    }

    let status = web::status_of(failure.code);
    let editor = EditorPage { shell, location, form, error: Some(failure.message), newer_text };
    (status, page(&editor)).into_response()
}
