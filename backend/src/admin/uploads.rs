use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::{Redirect, Response},
    routing::{get, post},
};

use crate::{
    app::App,
    auth::{Role, Viewer},
    content::{Visibility, store::Change},
    media::{self, Upload},
    web::{AppError, Fields, FileForm, Shell, VerifiedForm, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/admin/uploads", get(list).post(upload))
        .route("/admin/uploads/{name}", post(change))
}

#[derive(Template)]
#[template(path = "admin/uploads.html")]
struct List {
    shell: Shell,
    uploads: Vec<Upload>,
}

async fn list(State(app): State<App>, shell: Shell, viewer: Viewer) -> Result<Response, AppError> {
    viewer.person.require(Role::Editor)?;
    Ok(page(&List { shell, uploads: media::all(&app.db).await? }))
}

async fn upload(
    State(app): State<App>,
    viewer: Viewer,
    form: FileForm,
) -> Result<Redirect, AppError> {
    viewer.person.require(Role::Editor)?;
    let visibility = Visibility::named(form.fields.get("visibility").map_or("", String::as_str));
    let mut change = Change::begin(&app.db, (&viewer.person).into()).await?;
    for (file, bytes) in &form.files {
        let name = media::name_of(file).ok_or_else(|| {
            AppError::invalid(format!("Give “{file}” a shorter name, with a letter in it."))
        })?;
        if !form.fields.contains_key("replace")
            && media::find(change.connection(), &name).await?.is_some()
        {
            return Err(AppError::conflict(format!(
                "Nothing was uploaded: there is a {name} already. Rename yours, or tick “Replace”."
            )));
        }
        media::put(&mut change, &name, visibility, bytes).await?;
    }
    change.commit().await?;
    Ok(Redirect::to("/admin/uploads"))
}

async fn change(
    State(app): State<App>,
    Path(name): Path<String>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Redirect, AppError> {
    viewer.person.require(Role::Editor)?;
    let mut change = Change::begin(&app.db, (&viewer.person).into()).await?;
    let Upload { name, .. } = media::find(change.connection(), &name)
        .await?
        .ok_or_else(|| AppError::not_found("There is no such upload."))?;
    match fields.get("visibility").filter(|_| !fields.contains_key("delete")) {
        Some(readers) => {
            media::set_visibility(&mut change, &name, Visibility::named(readers)).await?
        }
        None => media::delete(&mut change, &name).await?,
    }
    change.commit().await?;
    Ok(Redirect::to("/admin/uploads"))
}
