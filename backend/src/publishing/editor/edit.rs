//! Saving what someone has edited, without undoing what others did meanwhile.

use hpc_portal_api_types::people::Person;
use hpc_portal_base::{slugs, workers};
use serde_json::Value;

use crate::{
    app::App,
    content::{
        Proposal, merge::merge, records::Kind, require_publishable, revisions, revisions::Revision,
        store::Change,
    },
    failure::Failure,
    publishing::settle::settle,
};

/// An item that is being edited, as its form found it. A refused save brings this up to date, so
/// that the next try can succeed.
pub struct Edit {
    pub kind: Kind,
    pub slug: String,
    /// The number of the revision that the form started from, or 0 for a new item.
    pub base: i64,
    /// The stamp of the revision that the form started from.
    pub stamp: String,
    /// Whether readers saw the item when the form was opened.
    pub was_published: bool,
}

pub enum SaveOutcome {
    Published,
    SavedAsDraft {
        revision: i64,
    },
    /// Someone else saved in between, so nothing was stored.
    Merged(MergedEdit),
}

/// Two people's changes in one record, which needs another look before it is saved.
pub struct MergedEdit {
    pub record: Value,
    /// What became of the two sets of changes, in words for the editor.
    pub message: String,
}

impl Edit {
    /// Starts an edit from an item's newest revision. A new item has none.
    pub fn start(kind: Kind, slug: String, latest: Option<&Revision>) -> Self {
        Self {
            kind,
            slug,
            base: latest.map_or(0, |latest| latest.revision),
            stamp: latest.map(Revision::stamp).unwrap_or_default(),
            was_published: latest.is_some_and(|latest| latest.published_revision.is_some()),
        }
    }

    pub fn is_new(&self) -> bool {
        self.base == 0
    }

    /// Checks the item's slug. If none was given, it is made from the title.
    pub fn settle_slug(&mut self, title: &str) -> Result<(), Failure> {
        if self.slug.is_empty() {
            self.slug = slugs::slug_of(title);
        }

        self.kind.check_slug(&self.slug).map_err(|reason| {
            let message = format!("Nothing was saved. The address is wrong: {reason}.");
            Failure::invalid(message).at("slug")
        })
    }

    pub async fn save(
        &mut self,
        app: &App,
        author: &Person,
        proposal: &mut Proposal,
        publishes: bool,
    ) -> Result<SaveOutcome, Failure> {
        let mut change = Change::begin(&app.db, author.into()).await?;
        let history = self.find_history(&mut change).await?;
        settle(proposal, app, &mut change, &self.slug).await?;

        if let Some(merged) = self.merge_if_outdated(&history, &proposal.record).await? {
            return Ok(SaveOutcome::Merged(merged));
        }
        if publishes {
            self.require_not_withdrawn(&history)?;
        }

        let body = proposal.body()?;
        let outcome = if publishes {
            require_publishable(self.kind, &proposal.record)?;
            change.save_and_publish(self.kind, &self.slug, &body).await?;
            SaveOutcome::Published
        } else {
            let revision = change.save_draft(self.kind, &self.slug, &body).await?;
            SaveOutcome::SavedAsDraft { revision }
        };

        change.commit().await?;
        Ok(outcome)
    }

    fn is_base(&self, revision: &Revision) -> bool {
        revision.revision == self.base && (self.stamp.is_empty() || revision.stamp() == self.stamp)
    }

    fn find_base<'a>(&self, history: &'a [Revision]) -> Option<&'a Revision> {
        history.iter().find(|revision| self.is_base(revision))
    }

    /// The history of the item that the form was opened on, which is followed if it has moved.
    async fn find_history(&mut self, change: &mut Change<'_>) -> sqlx::Result<Vec<Revision>> {
        let history = change.history(self.kind, &self.slug).await?;
        if self.is_new() || self.find_base(&history).is_some() {
            return Ok(history);
        }

        let moved_to = revisions::moved_to(change.connection(), self.kind, &self.slug).await?;
        if let Some(new_slug) = moved_to {
            let moved_history = change.history(self.kind, &new_slug).await?;
            if self.find_base(&moved_history).is_some() {
                self.slug = new_slug;
                return Ok(moved_history);
            }
        }
        Ok(history)
    }

    /// Merges the record with what someone saved in between, if anyone did. It fails if the item
    /// is gone, or if another has its address.
    async fn merge_if_outdated(
        &mut self,
        history: &[Revision],
        record: &Value,
    ) -> Result<Option<MergedEdit>, Failure> {
        let Some(latest) = history.first() else {
            if self.is_new() {
                return Ok(None);
            }

            let reason = "this was deleted while you were editing. Save again to make it anew.";
            return Err(self.restart_as_new(reason));
        };

        if self.is_base(latest) || latest.value() == *record {
            return Ok(None);
        }

        let Some(base) = self.find_base(history) else {
            let title = latest.title();
            let reason =
                format!("“{title}” already has the address {}. Choose another.", self.slug);
            return Err(self.restart_as_new(&reason));
        };
        Ok(Some(self.merge_with_latest(base, record, latest).await))
    }

    /// Makes this the edit of a new item, and returns the refusal that says why.
    fn restart_as_new(&mut self, reason: &str) -> Failure {
        self.base = 0;
        Failure::conflict(format!("Nothing was saved: {reason}"))
    }

    /// Merges `latest` into the record, and makes it the base of this edit.
    async fn merge_with_latest(
        &mut self,
        base: &Revision,
        record: &Value,
        latest: &Revision,
    ) -> MergedEdit {
        let merged = workers::run(|| merge(&base.value(), record, &latest.value())).await;
        self.base = latest.revision;
        self.stamp = latest.stamp();

        let outcome = if merged.conflicts.is_empty() {
            "The form now holds both sets of changes.".to_owned()
        } else {
            let conflicts = merged.conflicts.join(" ");
            format!("Their changes are now in the form, but some clash. {conflicts}")
        };
        let message = format!(
            "{} saved this {} while you were editing, so yours is not saved yet. {outcome} Look it over, and save again.",
            latest.author,
            self.kind.singular()
        );

        MergedEdit { record: merged.value, message }
    }

    /// Refuses to publish an item that someone has unpublished meanwhile. It refuses once, so that
    /// a second press is a choice.
    fn require_not_withdrawn(&mut self, history: &[Revision]) -> Result<(), Failure> {
        let is_unpublished =
            history.first().is_some_and(|latest| latest.published_revision.is_none());
        if !(self.was_published && is_unpublished) {
            return Ok(());
        }

        self.was_published = false;
        Err(Failure::conflict(format!(
            "Nothing was saved: someone unpublished this {} while you were editing. Save it as a draft, or publish it again.",
            self.kind.singular()
        )))
    }
}
