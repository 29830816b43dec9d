//! One form for every kind of content.

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock, slugs, workers};
use hpc_portal_shared::system::System;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Target, published};
use crate::{
    app::{App, schedule},
    content::{
        Proposal,
        merge::merge,
        records::{Kind, link},
        require_publishable, revisions,
        revisions::Revision,
        store::Change,
    },
    failure::Failure,
    identity::Viewer,
    publishing::{settle::settle, systems},
    web::{
        AppError, Done, Fields, PostedForm, Shell, done, page,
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
    /// The stamp of that revision.
    stamp: String,
    /// Whether readers saw the item when the form was opened.
    was_published: bool,
    form: RecordForm,
    notice: Option<String>,
    error: Option<Failure>,
}

/// What a new item starts from.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Start {
    system: String,
    reservation: String,
}

async fn open(
    State(app): State<App>,
    shell: Shell,
    mut target: Target,
    Query(start): Query<Start>,
) -> Result<Response, AppError> {
    let latest = target.find(&mut *app.db.acquire().await?).await?.into_iter().next();
    let Target { kind, mut slug, .. } = target;
    let mut record =
        latest.as_ref().map_or_else(|| json!({ "date": clock::now() }), |it| it.value());
    let snapshot = app.clusters.get(start.system.as_str()).map(|cluster| cluster.snapshot());
    if let Some(reservation) = snapshot
        .iter()
        .flat_map(|it| it.reservations.iter())
        .find(|it| it.name == start.reservation)
    {
        let entry = schedule::from_reservation(&shell.published, &start.system, reservation);
        (slug, record) = (entry.id, json!(entry.event));
    }
    let notice = latest.as_ref().and_then(|latest| match kind.decode(&latest.value()) {
        Err(why) => Some(format!(
            "This revision cannot be read: {why}. Mend it here, or restore an earlier one from its history."
        )),
        Ok(_) if latest.is_published() || shell.outcome.is_some() => None,
        Ok(_) => Some(format!("This is a draft by {}, which readers do not see yet.", latest.author)),
    });
    let form = RecordForm::of(kind.inputs(), &record, &app.config.site.zone);
    Ok(page(&Editor {
        shell,
        kind,
        slug,
        stamp: latest.as_ref().map(Revision::stamp).unwrap_or_default(),
        was_published: latest.as_ref().is_some_and(|latest| latest.published_revision.is_some()),
        base: latest.map_or(0, |latest| latest.revision),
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
        .ok_or_else(|| Failure::not_found("There is no such kind of content."))?;
    let slug = field("slug").trim_matches('/').to_owned();
    let base = field("base").parse().unwrap_or(0);
    let form = RecordForm::posted(kind.inputs(), &fields, &app.config.site.zone);
    let stamp = field("stamp").to_owned();
    let was_published = field("was_published") == "true";
    let mut editor =
        Editor { shell, kind, slug, base, stamp, was_published, form, notice: None, error: None };
    let outcome = match verified {
        None => Err(crate::web::lapsed_form(&editor.shell)),
        Some(Viewer { person, .. }) => editor.act(&app, &person, field("action")).await,
    };
    Ok(match outcome {
        Ok(Some(next)) => next.into_response(),
        Ok(None) => page(&editor),
        Err(error) => {
            (crate::web::status_of(error.code), page(&Editor { error: Some(error), ..editor }))
                .into_response()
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
    ) -> Result<Option<Done>, Failure> {
        Kind::for_editor(self.kind.name(), person)?;
        if self.form.is_reshaped() {
            return Ok(None);
        }
        let kind = self.kind;
        let proposal = self.form.checked(|value| Proposal::read(kind, value, &app.config));
        let mut proposal =
            proposal.ok_or_else(|| Failure::invalid(self.form.complaint().unwrap_or_default()))?;
        if self.slug.is_empty() {
            self.slug = slugs::slug_of(&proposal.title);
        }
        kind.check_slug(&self.slug).map_err(|why| {
            Failure::invalid(format!("Nothing was saved. The address is wrong: {why}.")).at("slug")
        })?;
        if action == "from-slurm" {
            return self.redraft(app, proposal.record).map(|()| None);
        }

        let mut change = Change::begin(&app.db, person.into()).await?;
        let history = self.find(&mut change).await?;
        settle(&mut proposal, app, &mut change, &self.slug).await?;
        self.require_newest(&history, &proposal.record).await?;
        if action == "publish" {
            self.require_not_withdrawn(&history)?;
        }

        let slug = &self.slug;
        let body = proposal.body()?;
        let outcome = if action == "publish" {
            require_publishable(kind, &proposal.record)?;
            change.save_and_publish(kind, slug, &body).await?;
            published(&self.shell, kind, slug, &proposal.record)
        } else {
            let revision = change.save_draft(kind, slug, &body).await?;
            let next = match action {
                "preview" => format!("{}&revision={revision}", link(kind, "preview", slug)),
                _ => link(kind, "edit", slug),
            };
            done(next, "The draft is saved. Readers do not see it until you publish it.")
        };
        change.commit().await?;
        Ok(Some(outcome))
    }

    fn redraft(&mut self, app: &App, record: Value) -> Result<(), Failure> {
        let cluster = app.cluster(&self.slug)?;
        cluster.require_up("Nothing was drafted.")?;
        let mut system: System = serde_json::from_value(record)
            .map_err(|_| Failure::bad_request("Only a system can be drafted from Slurm."))?;
        systems::redraft(&mut system, &cluster.snapshot());
        self.form = RecordForm::of(self.kind.inputs(), &system, &app.config.site.zone);
        self.notice = Some("The node groups and partitions below now follow Slurm. Nothing is saved yet: check them first.".to_owned());
        Ok(())
    }

    fn is_base(&self, revision: &Revision) -> bool {
        revision.revision == self.base && (self.stamp.is_empty() || revision.stamp() == self.stamp)
    }

    /// The history of the item that the form was opened on, which is followed if it has moved.
    async fn find(&mut self, change: &mut Change<'_>) -> sqlx::Result<Vec<Revision>> {
        let here = change.history(self.kind, &self.slug).await?;
        if self.base == 0 || here.iter().any(|revision| self.is_base(revision)) {
            return Ok(here);
        }

        if let Some(new) = revisions::moved_to(change.connection(), self.kind, &self.slug).await? {
            let there = change.history(self.kind, &new).await?;
            if there.iter().any(|revision| self.is_base(revision)) {
                self.slug = new;
                return Ok(there);
            }
        }
        Ok(here)
    }

    /// If someone saved in between, both changes are put in the form for another look.
    async fn require_newest(
        &mut self,
        history: &[Revision],
        record: &Value,
    ) -> Result<(), Failure> {
        let base = history.iter().find(|revision| self.is_base(revision));
        let why = match (history.first(), base) {
            (None, _) if self.base == 0 => return Ok(()),
            (Some(latest), _) if self.is_base(latest) || latest.value() == *record => return Ok(()),
            (Some(latest), Some(base)) => return Err(self.take_in(base, record, latest).await),
            (Some(other), None) => {
                format!(
                    "“{}” already has the address {}. Choose another.",
                    other.title(),
                    self.slug
                )
            }
            (None, _) => {
                "this was deleted while you were editing. Save again to make it anew.".to_owned()
            }
        };

        self.base = 0;
        Err(Failure::conflict(format!("Nothing was saved: {why}")))
    }

    /// Refuses once, so that a second press is a choice.
    fn require_not_withdrawn(&mut self, history: &[Revision]) -> Result<(), Failure> {
        let is_withdrawn =
            history.first().is_some_and(|latest| latest.published_revision.is_none());
        if !(self.was_published && is_withdrawn) {
            return Ok(());
        }

        self.was_published = false;
        Err(Failure::conflict(format!(
            "Nothing was saved: someone unpublished this {} while you were editing. Save it as a draft, or publish it again.",
            self.kind.one()
        )))
    }

    fn has_wrong_address(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.field == Some("slug"))
    }

    /// Merges `latest` into the form, and says what became of the two sets of changes.
    async fn take_in(&mut self, base: &Revision, record: &Value, latest: &Revision) -> Failure {
        let merged = workers::run(|| merge(&base.value(), record, &latest.value())).await;
        self.form = RecordForm::of(self.kind.inputs(), &merged.value, &self.shell.site().zone);
        self.base = latest.revision;
        self.stamp = latest.stamp();

        let outcome = if merged.conflicts.is_empty() {
            "The form now holds both sets of changes.".to_owned()
        } else {
            format!(
                "Their changes are now in the form, but some clash. {}",
                merged.conflicts.join(" ")
            )
        };
        Failure::conflict(format!(
            "{} saved this {} while you were editing, so yours is not saved yet. {outcome} Look it over, and save again.",
            latest.author,
            self.kind.one()
        ))
    }

    fn has_slurm(&self) -> bool {
        let clusters = &self.shell.app.clusters;
        self.kind == Kind::System
            && self.shell.has_role(Role::Admin)
            && (clusters.contains_key(self.slug.as_str())
                || (self.base == 0 && !clusters.is_empty()))
    }
}
