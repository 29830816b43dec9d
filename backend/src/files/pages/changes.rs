//! The forms that make, rename and delete files and folders.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use hpc_portal_cluster::sftp::names;
use hpc_portal_shared::words;
use serde::Deserialize;

use crate::{
    failure::Failure,
    files::{
        changes,
        delete::{self, Extent},
        location::FileLocation,
    },
    web::{self, AppError, Done, Shell, VerifiedForm, page},
};

#[derive(Deserialize)]
pub struct NameForm {
    name: String,
    /// Present if a file is to be made instead of a folder.
    file: Option<String>,
}

fn at_name_field(failure: Failure) -> Failure {
    failure.at("name")
}

/// Makes a folder, or leads to the editor, which makes a file when it is first saved.
pub async fn create(
    folder: FileLocation,
    VerifiedForm(_, form): VerifiedForm<NameForm>,
) -> Result<Response, AppError> {
    let location = folder.child(&form.name).map_err(at_name_field)?;

    if form.file.is_some() {
        changes::require_free(&location).await.map_err(at_name_field)?;
        return Ok(Redirect::to(&location.action_url("edit")).into_response());
    }

    changes::make_folder(&location).await.map_err(at_name_field)?;
    Ok(web::done(location.url(), "The folder is made.").into_response())
}

pub async fn rename(
    location: FileLocation,
    VerifiedForm(_, form): VerifiedForm<NameForm>,
) -> Result<Done, AppError> {
    let folder = location.parent()?;
    let renamed = folder.child(&form.name).map_err(at_name_field)?;
    changes::rename(&location, &renamed).await.map_err(at_name_field)?;

    let message = format!("It is renamed to {}.", names::shown(renamed.name()));
    Ok(web::done(folder.url(), message))
}

#[derive(Template)]
#[template(path = "files/delete.html")]
struct DeletePage {
    shell: Shell,
    location: FileLocation,
    extent: Extent,
}

pub async fn confirm_delete(shell: Shell, location: FileLocation) -> Result<Response, AppError> {
    let extent = delete::extent(&location).await?;
    Ok(page(&DeletePage { shell, location, extent }))
}

#[derive(Deserialize)]
pub struct DeleteForm {
    /// How many entries the page said that the folder holds.
    inside: Option<usize>,
}

pub async fn delete(
    location: FileLocation,
    VerifiedForm(_, form): VerifiedForm<DeleteForm>,
) -> Result<Done, AppError> {
    if let Some(confirmed_entries) = form.inside {
        delete::require_not_grown(&location, confirmed_entries).await?;
    }
    delete::delete(&location, true).await?;

    let message = format!("{} is deleted.", names::shown(location.name()));
    Ok(web::done(location.parent()?.url(), message))
}
