use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_shared::words;

use crate::{
    app::App,
    content::{media, media::Upload, store::Change},
    failure::Failure,
    web::{AppError, Editor, Fields, FileForm, Shell, VerifiedForm, done, page},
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
    /// For the files that are uploaded next.
    readers: Visibility,
    replaces: bool,
    error: Option<String>,
}

impl List {
    /// The form sends these back, so that one that is deleted meanwhile does not return in public.
    fn closed_names(&self) -> String {
        let closed = self.uploads.iter().filter(|upload| upload.visibility() != Visibility::Public);
        closed.map(|upload| upload.name.as_str()).collect::<Vec<&str>>().join("/")
    }
}

async fn list(State(app): State<App>, shell: Shell, _: Editor) -> Result<Response, AppError> {
    Ok(page(&List {
        shell,
        uploads: media::all(&app.db).await?,
        readers: Visibility::Public,
        replaces: false,
        error: None,
    }))
}

/// `seen` is the content's generation when the page with the form was drawn.
fn has_changed_since(upload: &Upload, fields: &Fields) -> bool {
    let seen = fields.get("seen").and_then(|seen| seen.parse::<i64>().ok());
    seen.is_some_and(|seen| upload.changed_in > seen)
}

/// The list as it is now, so that a second try names the present version.
async fn overtaken(
    app: &App,
    shell: Shell,
    name: &str,
    readers: Visibility,
    replaces: bool,
) -> Result<Response, Failure> {
    let message = format!(
        "Nothing was done: someone changed {name} after you opened this page. Look at it, and try again."
    );
    let list = List {
        shell,
        uploads: media::all(&app.db).await?,
        readers,
        replaces,
        error: Some(message),
    };
    Ok((axum::http::StatusCode::CONFLICT, page(&list)).into_response())
}

async fn upload(
    State(app): State<App>,
    shell: Shell,
    Editor(viewer): Editor,
    form: FileForm,
) -> Result<Response, AppError> {
    let asked = Visibility::named(form.fields.get("visibility").map_or("", String::as_str));
    let replaces = form.fields.contains_key("replace");
    let mut change = Change::begin(&app.db, (&viewer.person).into()).await?;
    let closed = form.fields.get("closed").map_or("", String::as_str);
    let mut stored: Vec<String> = Vec::new();
    let mut kept_closed: Vec<String> = Vec::new();

    for (file, bytes) in &form.files {
        let refusal =
            |why: String| Failure::invalid(format!("Nothing was uploaded. {why}")).at("file");
        let name = media::name_of(file).ok_or_else(|| {
            refusal(format!("Give “{file}” a shorter name, with a letter in it."))
        })?;
        if stored.contains(&name) {
            return Err(
                refusal(format!("Two of the files would be called {name}. Rename one.")).into()
            );
        }

        let readers = match media::find(change.connection(), &name).await? {
            None if closed.split('/').any(|shown| shown == name) => {
                drop(change);
                return Ok(overtaken(&app, shell, &name, asked, replaces).await?);
            }
            None => asked,
            Some(_) if !replaces => {
                let message = format!(
                    "Nothing was uploaded: there is a {name} already. Rename yours, or tick “Replace”."
                );
                return Err(Failure::conflict(message).at("file").into());
            }
            Some(old) if has_changed_since(&old, &form.fields) => {
                drop(change);
                return Ok(overtaken(&app, shell, &name, asked, replaces).await?);
            }
            // The form's choice is there for new files, and "Everyone" unless it is touched.
            Some(old) => old.visibility().max(asked),
        };
        media::put(&mut change, &name, readers, bytes, media::Origin::UploadsPage).await?;

        if readers != asked {
            kept_closed.push(format!(" {name} stays for {} only.", readers.who()));
        }
        stored.push(name);
    }
    change.commit().await?;

    let count = words::count(stored.len() as u64, "file");
    Ok(done("/admin/uploads", format!("Uploaded {count}.{}", kept_closed.concat())).into_response())
}

async fn change(
    State(app): State<App>,
    shell: Shell,
    Path(name): Path<String>,
    VerifiedForm(Editor(viewer), fields): VerifiedForm<Fields, Editor>,
) -> Result<Response, AppError> {
    let mut change = Change::begin(&app.db, (&viewer.person).into()).await?;
    let upload = media::find(change.connection(), &name).await?;
    let upload = upload.ok_or_else(|| Failure::not_found("There is no such upload."))?;
    let name = &upload.name;
    if has_changed_since(&upload, &fields) {
        drop(change);
        return Ok(overtaken(&app, shell, name, Visibility::Public, false).await?);
    }

    let outcome = match fields.get("visibility").filter(|_| !fields.contains_key("delete")) {
        Some(readers) => {
            let readers = Visibility::named(readers);
            media::set_visibility(&mut change, name, readers).await?;
            format!("{name} is now for {}.", readers.who())
        }
        None => {
            media::delete(&mut change, name).await?;
            format!("{name} is deleted.")
        }
    };
    change.commit().await?;
    Ok(done("/admin/uploads", outcome).into_response())
}
