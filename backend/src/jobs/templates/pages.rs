//! Choosing a template and filling it in.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_api_types::job_templates::{Parameter, ParameterKind};
use serde::Deserialize;

use super::{
    library,
    library::{Entry, Origin},
};
use crate::{
    app::App,
    content::records::Kind,
    failure::Failure,
    identity::Viewer,
    jobs::composer::Opening,
    web::{AppError, Fields, Shell, VerifiedForm, page, preview},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/jobs/templates", get(list))
        .route("/jobs/templates/{id}", get(show).post(fill))
}

/// The system that the person came from, and goes back to.
#[derive(Deserialize)]
struct Target {
    system: Option<String>,
    /// The preview that the form was in, if the template is not published.
    preview: Option<String>,
}

#[derive(Template)]
#[template(path = "job_templates/list.html")]
struct List {
    shell: Shell,
    entries: Vec<Entry>,
    query: String,
}

async fn list(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Query(target): Query<Target>,
) -> Result<Response, AppError> {
    let query = target
        .system
        .filter(|it| app.clusters.contains_key(it.as_str()))
        .map(|it| format!("?system={it}"));
    Ok(page(&List {
        shell,
        entries: library::all(&app, &viewer.person).await?,
        query: query.unwrap_or_default(),
    }))
}

#[derive(Template)]
#[template(path = "job_templates/show.html")]
struct Show {
    shell: Shell,
    entry: Entry,
    is_changeable: bool,
    values: BTreeMap<String, String>,
    faults: BTreeMap<String, String>,
}

impl Show {
    fn new(shell: Shell, viewer: &Viewer, entry: Entry) -> Self {
        let is_changeable = entry.is_changeable_by(&viewer.person);
        Self { shell, entry, is_changeable, values: BTreeMap::new(), faults: BTreeMap::new() }
    }

    fn value<'a>(&'a self, parameter: &'a Parameter) -> &'a str {
        self.values.get(&parameter.name).or(parameter.default.as_ref()).map_or("", String::as_str)
    }
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<Response, AppError> {
    Ok(page(&Show::new(shell, &viewer, library::get(&app, &viewer.person, &id).await?)))
}

/// One of the centre's, for a preview.
pub fn view(shell: Shell, id: &str) -> Result<Response, Failure> {
    let template = shell.readable(Kind::Template, id, &shell.published.templates)?.clone();
    let entry = Entry::new(id.to_owned(), Origin::Centre, template);
    Ok(page(&Show {
        shell,
        entry,
        is_changeable: true,
        values: BTreeMap::new(),
        faults: BTreeMap::new(),
    }))
}

async fn fill(
    State(app): State<App>,
    shell: Shell,
    Path(id): Path<String>,
    Query(target): Query<Target>,
    VerifiedForm(viewer, fields): VerifiedForm<Fields>,
) -> Result<Response, AppError> {
    let entry = match target.preview.as_deref() {
        None => library::get(&app, &viewer.person, &id).await?,
        preview => {
            let site = preview::previewed_site(&shell, &viewer.person, preview).await?;
            let template = shell.readable(Kind::Template, &id, &site.templates)?.clone();
            Entry::new(id, Origin::Centre, template)
        }
    };
    let values = fields
        .into_iter()
        .filter_map(|(name, value)| Some((name.strip_prefix("value-")?.to_owned(), value)))
        .collect();
    match entry.template.draft(&values) {
        Ok(draft) => {
            Ok(Opening { system: target.system, draft: Some(draft), ..Opening::default() }
                .page(shell)
                .await?)
        }
        Err(faults) => Ok((
            StatusCode::UNPROCESSABLE_ENTITY,
            page(&Show { values, faults, ..Show::new(shell, &viewer, entry) }),
        )
            .into_response()),
    }
}
