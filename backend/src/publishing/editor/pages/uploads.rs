//! The list of uploads, and its forms.

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_shared::words;

use crate::{
    app::App,
    content::{media, media::Upload},
    publishing::editor::{
        uploads,
        uploads::{UploadChange, UploadOptions, UploadOutcome},
    },
    web::{AppError, Editor, Fields, FileForm, Shell, VerifiedForm, done, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/admin/uploads", get(list).post(upload))
        .route("/admin/uploads/{name}", post(change))
}

#[derive(Template)]
#[template(path = "admin/uploads.html")]
struct UploadsPage {
    shell: Shell,
    uploads: Vec<Upload>,
    /// Who may read the files that are uploaded next.
    readers: Visibility,
    replaces: bool,
    error: Option<String>,
}

impl UploadsPage {
    async fn load(app: &App, shell: Shell) -> sqlx::Result<Self> {
        let uploads = media::all(&app.db).await?;
        Ok(Self { shell, uploads, readers: Visibility::Public, replaces: false, error: None })
    }

    /// Answers a form that was out of date with the list as it is, so that a second try names the
    /// present version.
    fn refuse_stale_form(mut self, name: &str) -> Response {
        self.error = Some(format!(
            "Nothing was done: someone changed {name} after you opened this page. Look at it, and try again."
        ));
        (StatusCode::CONFLICT, page(&self)).into_response()
    }

    /// The uploads that are not public. The form sends their names back, so that one that is
    /// deleted meanwhile does not return in public.
    fn closed_names(&self) -> String {
        let closed = self.uploads.iter().filter(|upload| upload.visibility() != Visibility::Public);
        let names: Vec<&str> = closed.map(|upload| upload.name.as_str()).collect();
        names.join("/")
    }

    fn size_of(&self, upload: &Upload) -> String {
        words::bytes(upload.size.unsigned_abs())
    }

    /// The Markdown that puts an upload on a page.
    fn markdown_for(&self, upload: &Upload) -> String {
        if upload.is_picture() {
            format!("![What it shows](/media/{})", upload.name)
        } else {
            format!("[{0}](/media/{0})", upload.name)
        }
    }
}

async fn list(State(app): State<App>, shell: Shell, _: Editor) -> Result<Response, AppError> {
    Ok(page(&UploadsPage::load(&app, shell).await?))
}

async fn upload(
    State(app): State<App>,
    shell: Shell,
    Editor(viewer): Editor,
    FileForm { fields, files }: FileForm,
) -> Result<Response, AppError> {
    let field = |name: &str| fields.get(name).map_or("", String::as_str);
    let options = UploadOptions {
        readers: Visibility::named(field("visibility")),
        replaces: fields.contains_key("replace"),
        seen_generation: seen_generation(&fields),
        closed_names: field("closed").split('/').collect(),
    };

    match uploads::add(&app.db, &viewer.person, &files, &options).await? {
        UploadOutcome::Done { message } => Ok(done("/admin/uploads", message).into_response()),
        UploadOutcome::Stale { name } => {
            let mut current = UploadsPage::load(&app, shell).await?;
            current.readers = options.readers;
            current.replaces = options.replaces;

            Ok(current.refuse_stale_form(&name))
        }
    }
}

async fn change(
    State(app): State<App>,
    shell: Shell,
    Path(name): Path<String>,
    VerifiedForm(Editor(viewer), fields): VerifiedForm<Fields, Editor>,
) -> Result<Response, AppError> {
    let requested = match fields.get("visibility") {
        Some(readers) if !fields.contains_key("delete") => {
            UploadChange::SetReaders(Visibility::named(readers))
        }
        _ => UploadChange::Delete,
    };
    let seen_generation = seen_generation(&fields);

    match uploads::apply(&app.db, &viewer.person, &name, requested, seen_generation).await? {
        UploadOutcome::Done { message } => Ok(done("/admin/uploads", message).into_response()),
        UploadOutcome::Stale { name } => {
            let current = UploadsPage::load(&app, shell).await?;
            Ok(current.refuse_stale_form(&name))
        }
    }
}

/// The content's generation when the page with the form was drawn.
fn seen_generation(fields: &Fields) -> Option<i64> {
    fields.get("seen")?.parse().ok()
}
