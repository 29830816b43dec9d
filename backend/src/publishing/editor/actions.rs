//! Publishing, restoring, unpublishing, moving and deleting a saved item.

use hpc_portal_api_types::{people::Person, visibility::Visibility};
use serde::Deserialize;
use serde_json::Value;

use super::target::Target;
use crate::{
    app::App,
    content::{
        readers, records::Kind, require_publishable, revisions, revisions::Revision, store::Change,
    },
    failure::Failure,
    health::Monitor,
    publishing::moving,
};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Publish,
    /// Saves an earlier revision again, as a new draft.
    Restore,
    Unpublish,
    Move,
    Delete,
}

#[derive(Deserialize)]
pub struct ActionRequest {
    action: Action,
    /// The item's version when the page with this form was drawn.
    version: Option<String>,
    /// The address to move the item to.
    pub to: Option<String>,
}

pub enum ActionOutcome {
    Published {
        record: Value,
    },
    Restored {
        revision: i64,
        draft: i64,
        /// The item's readers, if the restored revision had more than these.
        narrowed_to: Option<Visibility>,
    },
    Unpublished,
    Moved {
        to: String,
    },
    Deleted,
    /// The action does not fit the item as it is, so nothing was done.
    Refused {
        failure: Failure,
        history: Vec<Revision>,
    },
}

/// Carries out an action. If the item had moved before, `target` then names where it was found.
pub async fn perform(
    app: &App,
    author: &Person,
    target: &mut Target,
    request: &ActionRequest,
) -> Result<ActionOutcome, Failure> {
    let mut change = Change::begin(&app.db, author.into()).await?;
    let requested_slug = target.slug.clone();
    let history = target.find_history(change.connection()).await?;
    let revision = &history[target.position_in(&history)?];

    if let Err(failure) = request.check(target, &requested_slug, &history, revision) {
        return Ok(ActionOutcome::Refused { failure, history });
    }

    let kind = target.kind;
    let slug = &target.slug;
    let outcome = match request.action {
        Action::Publish => {
            change.publish(kind, slug, Some(revision.revision)).await?;
            ActionOutcome::Published { record: revision.value() }
        }
        Action::Restore => restore(&mut change, target, &history, revision).await?,
        Action::Unpublish => {
            change.publish(kind, slug, None).await?;
            ActionOutcome::Unpublished
        }
        Action::Move => {
            let to = request.to.as_deref().unwrap_or_default().trim().trim_matches('/');
            moving::relocate(app, &mut change, kind, slug, to).await?;
            ActionOutcome::Moved { to: to.to_owned() }
        }
        Action::Delete => {
            change.delete(kind, slug).await?;
            ActionOutcome::Deleted
        }
    };
    change.commit().await?;

    if kind == Kind::System && request.action == Action::Move {
        // If this fails, the monitor's next turn brings the nodes to the new address.
        app.features.get::<Monitor>().refresh(app).await.ok();
    }
    Ok(outcome)
}

impl ActionRequest {
    fn check(
        &self,
        target: &Target,
        requested_slug: &str,
        history: &[Revision],
        revision: &Revision,
    ) -> Result<(), Failure> {
        let latest = &history[0];
        let noun = target.kind.singular();

        if self.action == Action::Publish && revision.revision != latest.revision {
            return Err(conflict(format!(
                "{} saved revision {} after your revision {}, and publishing yours would undo that. The newer one is shown below.",
                latest.author, latest.revision, revision.revision
            )));
        }

        // A second press of the button finds its own work.
        let is_repeat = self.action == Action::Publish && revision.is_published();
        let is_stale =
            self.version.as_ref().is_some_and(|seen| *seen != revisions::version(history));
        if is_stale && !is_repeat {
            return Err(conflict(format!(
                "someone saved, published or unpublished this {noun} after you opened it. This is how it is now."
            )));
        }

        match self.action {
            Action::Publish => require_publishable(target.kind, &revision.value()),
            Action::Move if requested_slug != target.slug => {
                Err(conflict(format!("someone has moved this {noun} to {} already.", target.slug)))
            }
            Action::Delete if latest.published_revision.is_some() => {
                Err(Failure::conflict("Unpublish it first."))
            }
            _ => Ok(()),
        }
    }
}

fn conflict(reason: String) -> Failure {
    Failure::conflict(format!("Nothing was done: {reason}"))
}

/// Saves a revision as a new draft. The text comes back, but not readers that the item has lost
/// since.
async fn restore(
    change: &mut Change<'_>,
    target: &Target,
    history: &[Revision],
    revision: &Revision,
) -> Result<ActionOutcome, Failure> {
    let mut record = revision.value();
    let current_readers = readers::of_item(history).unwrap_or(Visibility::Staff);
    let is_narrowed = readers::narrow(target.kind, &mut record, current_readers);

    let body = target.kind.body_of(&record).map_err(|reason| {
        Failure::invalid(format!("Nothing was restored. That revision cannot be read: {reason}."))
    })?;
    let draft = change.save_draft(target.kind, &target.slug, &body).await?;

    Ok(ActionOutcome::Restored {
        revision: revision.revision,
        draft,
        narrowed_to: is_narrowed.then_some(current_readers),
    })
}
