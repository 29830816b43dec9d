//! An item's revisions: comparing, publishing and restoring them; and moving the item.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::workers;
use serde::Deserialize;

use super::{Target, published};
use crate::{
    app::App,
    content::{
        readers,
        records::{Kind, link},
        require_publishable, revisions,
        revisions::Revision,
        store::Change,
    },
    failure::Failure,
    health::Monitor,
    publishing::{import_export, moving::addresses},
    web::{AppError, Done, Shell, VerifiedForm, done, page},
};

const RECORDS_ARE_KEPT: &str = " Its health records, benchmark runs and feed tokens are kept, and go to the next system that takes its address.";

pub fn router() -> Router<App> {
    Router::new().route("/admin/{kind}/history", get(show).post(act))
}

#[derive(Template)]
#[template(path = "admin/history.html")]
struct History {
    shell: Shell,
    target: Target,
    history: Vec<Revision>,
    version: String,
    shown: Revision,
    /// Lines, each with its class.
    changes: Vec<(&'static str, String)>,
    widening: Option<String>,
    /// What the field for a new address holds.
    to: String,
    error: Option<String>,
}

impl History {
    async fn new(shell: Shell, target: Target, history: Vec<Revision>, position: usize) -> Self {
        let shown = history[position].clone();
        let changes =
            workers::run(|| changes(target.kind, history.get(position + 1), &shown)).await;

        Self {
            shell,
            to: target.slug.clone(),
            target,
            version: revisions::version(&history),
            widening: readers::widening(&history, &shown),
            history,
            shown,
            changes,
            error: None,
        }
    }
}

fn changes(kind: Kind, before: Option<&Revision>, after: &Revision) -> Vec<(&'static str, String)> {
    // A revision that cannot be read is shown as it is stored, so that its text can be saved.
    let text = |revision: &Revision| {
        import_export::file_text(kind, &revision.value()).unwrap_or_else(|_| revision.body.clone())
    };
    let before = before.map(text).unwrap_or_default();
    let after = text(after);

    let mut changes = Vec::new();
    for hunk in diffy::create_patch(&before, &after).hunks() {
        changes.extend((!changes.is_empty()).then(|| ("hl-comment", "⋯".to_owned())));
        changes.extend(hunk.lines().iter().map(|line| match line {
            diffy::Line::Insert(text) => ("hl-inserted", format!("+ {}", text.trim_end())),
            diffy::Line::Delete(text) => ("hl-deleted", format!("− {}", text.trim_end())),
            diffy::Line::Context(text) => ("", format!("  {}", text.trim_end())),
        }));
    }
    changes
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    mut target: Target,
) -> Result<Response, AppError> {
    let history = target.find(&mut *app.db.acquire().await?).await?;
    let position = target.position_in(&history)?;
    Ok(page(&History::new(shell, target, history, position).await))
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Publish,
    /// As a new draft.
    Restore,
    Unpublish,
    Move,
    Delete,
}

#[derive(Deserialize)]
struct Request {
    action: Action,
    /// Of the item, when the page with this form was drawn.
    version: Option<String>,
    to: Option<String>,
}

async fn act(
    State(app): State<App>,
    shell: Shell,
    mut target: Target,
    VerifiedForm(viewer, request): VerifiedForm<Request>,
) -> Result<Response, AppError> {
    let mut change = Change::begin(&app.db, (&viewer.person).into()).await?;
    let asked_for = target.slug.clone();
    let history = target.find(change.connection()).await?;
    let revision = &history[target.position_in(&history)?];

    if let Err(error) = request.check(&target, &asked_for, &history, revision) {
        drop(change);

        // The page shows what has changed, and its forms name the present version.
        let mut fresh = History::new(shell, target, history, 0).await;
        fresh.to = request.to.unwrap_or(fresh.to);
        fresh.error = Some(error.message);
        return Ok((crate::web::status_of(error.code), page(&fresh)).into_response());
    }

    let kind = target.kind;
    let slug = &target.slug;
    let outcome = match request.action {
        Action::Publish => {
            change.publish(kind, slug, Some(revision.revision)).await?;
            published(&shell, kind, slug, &revision.value())
        }
        Action::Restore => restore(&mut change, &target, &history, revision).await?,
        Action::Unpublish => {
            change.publish(kind, slug, None).await?;
            done(target.link("history"), format!("The {} is unpublished.", kind.one()))
        }
        Action::Move => {
            let to = request.to.as_deref().unwrap_or_default().trim().trim_matches('/');
            addresses::relocate(&app, &mut change, kind, slug, to).await?;
            done(link(kind, "history", to), format!("The {} is now at {to}.", kind.one()))
        }
        Action::Delete => {
            change.delete(kind, slug).await?;
            let kept = if kind == Kind::System { RECORDS_ARE_KEPT } else { "" };
            done(format!("/admin/{}", kind.name()), format!("The {} is deleted.{kept}", kind.one()))
        }
    };
    change.commit().await?;

    if kind == Kind::System && request.action == Action::Move {
        // If this fails, the monitor's next turn brings the nodes to the new address.
        app.features.get::<Monitor>().look(&app).await.ok();
    }
    Ok(outcome.into_response())
}

impl Request {
    fn check(
        &self,
        target: &Target,
        asked_for: &str,
        history: &[Revision],
        revision: &Revision,
    ) -> Result<(), Failure> {
        let refuse = |why: String| Err(Failure::conflict(format!("Nothing was done: {why}")));
        let latest = &history[0];
        let one = target.kind.one();

        if self.action == Action::Publish && revision.revision != latest.revision {
            return refuse(format!(
                "{} saved revision {} after your revision {}, and publishing yours would undo that. The newer one is shown below.",
                latest.author, latest.revision, revision.revision
            ));
        }

        // A second press of the button finds its own work.
        let is_repeat = self.action == Action::Publish && revision.is_published();
        let is_stale =
            self.version.as_ref().is_some_and(|seen| *seen != revisions::version(history));
        if is_stale && !is_repeat {
            return refuse(format!(
                "someone saved, published or unpublished this {one} after you opened it. This is how it is now."
            ));
        }

        match self.action {
            Action::Publish => require_publishable(target.kind, &revision.value()),
            Action::Move if asked_for != target.slug => {
                refuse(format!("someone has moved this {one} to {} already.", target.slug))
            }
            Action::Delete if latest.published_revision.is_some() => {
                Err(Failure::conflict("Unpublish it first."))
            }
            _ => Ok(()),
        }
    }
}

/// The text comes back, but not readers that the item has lost since.
async fn restore(
    change: &mut Change<'_>,
    target: &Target,
    history: &[Revision],
    revision: &Revision,
) -> Result<Done, Failure> {
    let mut record = revision.value();
    let kept = readers::of_item(history).unwrap_or(Visibility::Staff);
    let is_narrowed = readers::narrow(target.kind, &mut record, kept);

    let body = target.kind.body_of(&record).map_err(|why| {
        Failure::invalid(format!("Nothing was restored. That revision cannot be read: {why}."))
    })?;
    let draft = change.save_draft(target.kind, &target.slug, &body).await?;

    let mut message = format!("Revision {} is restored as a draft.", revision.revision);
    if is_narrowed {
        message += &format!(" It stays for {} only.", kept.who());
    }
    Ok(done(format!("{}&revision={draft}", target.link("preview")), message))
}
