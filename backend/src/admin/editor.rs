//! One form for every kind of content.

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use hpc_portal_shared::system::System;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Target, link};
use crate::{
    app::App,
    auth::{Person, Role, Viewer},
    calendar, clock,
    content::{
        self, Kind,
        merge::{CONFLICT_MARK, merge},
        revisions,
        store::Change,
    },
    systems,
    web::{
        AppError, Fields, PostedForm, Shell, page,
        record_form::{RecordForm, Row},
    },
};

pub fn router() -> Router<App> {
    Router::new().route("/admin/{kind}/edit", get(open).post(post))
}

#[derive(Template)]
#[template(path = "admin/editor.html")]
struct Editor {
    shell: Shell,
    kind: Kind,
    slug: String,
    /// The revision that the form started from. 0 for a new item.
    base: i64,
    form: RecordForm,
    notice: Option<String>,
    error: Option<AppError>,
}

/// What a new item starts from.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Start {
    system: String,
    reservation: String,
    saved: Option<String>,
}

async fn open(
    State(app): State<App>,
    shell: Shell,
    target: Target,
    Query(start): Query<Start>,
) -> Result<Response, AppError> {
    let Target { kind, mut slug, .. } = target;
    let latest = revisions::of_item(&app.db, kind, &slug).await?.into_iter().next();
    let mut record =
        latest.as_ref().map_or_else(|| json!({ "date": clock::now() }), |it| it.value());
    let snapshot = app.clusters.get(&start.system).map(|cluster| cluster.snapshot());
    if let Some(reservation) = snapshot
        .iter()
        .flat_map(|it| it.reservations.iter())
        .find(|it| it.name == start.reservation)
    {
        let entry = calendar::from_reservation(&shell.published, &start.system, reservation);
        (slug, record) = (entry.id, json!(entry.event));
    }
    let notice = latest.as_ref().filter(|it| !it.is_published()).map(|it| match start.saved {
        Some(_) => "The draft is saved. Readers do not see it until you publish it.".to_owned(),
        None => format!("This is a draft by {}, which readers do not see yet.", it.author),
    });
    let form = RecordForm::of(kind.inputs(), &record, &app.config.site.zone);
    Ok(page(&Editor {
        shell,
        kind,
        slug,
        base: latest.map_or(0, |it| it.revision),
        form,
        notice,
        error: None,
    }))
}

async fn post(
    State(app): State<App>,
    shell: Shell,
    Path(kind): Path<String>,
    posted: PostedForm<Fields>,
) -> Result<Response, AppError> {
    let PostedForm { verified, fields } = posted;
    let field = |name: &str| fields.get(name).map_or("", |text| text.trim());
    let kind = Kind::named(&kind)
        .ok_or_else(|| AppError::not_found("There is no such kind of content."))?;
    let (slug, base) =
        (field("slug").trim_matches('/').to_owned(), field("base").parse().unwrap_or(0));
    let form = RecordForm::posted(kind.inputs(), &fields, &app.config.site.zone);
    let mut editor = Editor { shell, kind, slug, base, form, notice: None, error: None };
    let outcome = match verified {
        None => Err(AppError::lapsed_form(&editor.shell)),
        Some(Viewer { person, .. }) => editor.act(&app, &person, field("action")).await,
    };
    Ok(match outcome {
        Ok(Some(next)) => Redirect::to(&next).into_response(),
        Ok(None) => page(&editor),
        Err(error) => {
            (error.status, page(&Editor { error: Some(error), ..editor })).into_response()
        }
    })
}

impl Editor {
    /// Where to go next, or `None` to show the form again.
    async fn act(
        &mut self,
        app: &App,
        person: &Person,
        action: &str,
    ) -> Result<Option<String>, AppError> {
        Kind::for_editor(self.kind.name(), person)?;
        if self.form.is_reshaped() {
            return Ok(None);
        }
        let (kind, limits) = (self.kind, &app.config.limits);
        let item = self.form.checked(|value| kind.admit(value, limits));
        let item =
            item.ok_or_else(|| AppError::invalid(self.form.complaint().unwrap_or_default()))?;
        if self.slug.is_empty() {
            self.slug = content::slug_of(item.title());
        }
        kind.check_slug(&self.slug).map_err(|why| {
            AppError::invalid(format!("Nothing was saved. The address is wrong: {why}."))
        })?;
        let record: Value = serde_json::from_str(&item.to_json()).unwrap_or_default();
        if action == "from-slurm" {
            return self.redraft(app, record).map(|()| None);
        }
        let is_marked = |text: &&str| {
            text.lines().any(|line| line.starts_with(&format!("{CONFLICT_MARK}yours")))
        };
        if action == "publish" && item.prose().iter().any(is_marked) {
            return Err(AppError::invalid(
                "Nothing was saved. The text still holds two versions of a passage, after <<<<<<<.",
            ));
        }
        let revision = self.save(app, person, record, action == "publish").await?;
        Ok(Some(match action {
            "publish" => kind.url(&self.slug),
            "preview" => format!("{}&revision={revision}", link(kind, "preview", &self.slug)),
            _ => link(kind, "edit", &self.slug) + "&saved",
        }))
    }

    fn redraft(&mut self, app: &App, record: Value) -> Result<(), AppError> {
        let cluster = app.cluster(&self.slug)?;
        cluster.require_up("Nothing was drafted.")?;
        let mut system: System = serde_json::from_value(record)
            .map_err(|_| AppError::bad_request("Only a system can be drafted from Slurm."))?;
        systems::redraft(&mut system, &cluster.snapshot());
        self.form = RecordForm::of(self.kind.inputs(), &system, &app.config.site.zone);
        self.notice = Some("The node groups and partitions below now follow Slurm. Nothing is saved yet: check them first.".to_owned());
        Ok(())
    }

    /// If someone saved in between, both changes are put in the form for another look.
    async fn save(
        &mut self,
        app: &App,
        person: &Person,
        record: Value,
        publish: bool,
    ) -> Result<i64, AppError> {
        let (kind, mut change) = (self.kind, Change::begin(&app.db, person.into()).await?);
        let history = change.history(kind, &self.slug).await?;
        let base = history.iter().find(|it| it.revision == self.base);
        match (history.first(), base) {
            (Some(latest), _) if latest.revision == self.base || latest.value() == record => {}
            (None, _) if self.base == 0 => {}
            (Some(latest), Some(base)) => {
                let merged = merge(&base.value(), &record, &latest.value());
                (self.form, self.base) = (
                    RecordForm::of(kind.inputs(), &merged.value, &app.config.site.zone),
                    latest.revision,
                );
                return Err(AppError::conflict(format!(
                    "{} saved this {} while you were editing, so yours is not saved yet. The form now holds both sets of changes. {} Look it over, and save again.",
                    latest.author,
                    kind.one(),
                    merged.conflicts.join(" ")
                )));
            }
            (latest, _) => {
                self.base = 0;
                return Err(AppError::conflict(match latest {
                    Some(other) => format!("Nothing was saved: “{}” already has the address {}. Choose another.", other.title(), self.slug),
                    None => "Nothing was saved: this was moved or deleted while you were editing. Save again to make it anew.".to_owned(),
                }));
            }
        }
        let body = kind.decode(&record).map_err(AppError::invalid)?.to_json();
        let revision = change.save(kind, &self.slug, &body).await?;
        if publish {
            change.publish(kind, &self.slug, Some(revision)).await?;
        }
        change.commit().await?;
        Ok(revision)
    }

    fn has_slurm(&self) -> bool {
        let clusters = &self.shell.app.clusters;
        self.kind == Kind::System
            && self.shell.has_role(Role::Admin)
            && (clusters.contains_key(&self.slug) || (self.base == 0 && !clusters.is_empty()))
    }
}
