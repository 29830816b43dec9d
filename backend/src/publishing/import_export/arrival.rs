//! One imported item meets what the site holds. Unless told to overwrite, an import undoes
//! nothing that staff did since the file was made: no edit, move, closing, unpublishing
//! or deletion.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_base::{config::Limits, secret};
use serde_json::Value;

use super::bundle::Incoming;
use crate::content::{
    merge, merge::merge, readers, records::Kind, revisions, revisions::Revision, store::Change,
};

/// The name of an item in an export's list of versions.
pub(super) fn version_key(kind: Kind, slug: &str, is_published: bool) -> String {
    let folder = if is_published { "" } else { "drafts/" };
    format!("{folder}{}/{slug}", kind.name())
}

pub(super) struct Arrivals {
    pub overwrites: bool,
    /// For each item, the hash of the revision that was exported.
    pub versions: BTreeMap<String, String>,
    /// Of all that is in this import.
    pub addresses: BTreeSet<(Kind, String)>,
    /// Those that the site did not have before.
    pub created: BTreeSet<(Kind, String)>,
    /// What staff have deleted, as `docs/ssh` or `media/plan.pdf`.
    pub deleted: BTreeSet<String>,
}

impl Arrivals {
    /// Returns whether the site changed.
    pub async fn store(
        &mut self,
        change: &mut Change<'_>,
        item: &mut Incoming,
    ) -> sqlx::Result<bool> {
        let exported =
            self.versions.get(&version_key(item.kind, &item.slug, item.publish)).cloned();
        let role = if item.publish { "published" } else { "draft" };
        let history = self.locate(change, item).await?;

        let is_new = history.is_empty() || self.created.contains(&(item.kind, item.slug.clone()));
        if is_new {
            self.created.insert((item.kind, item.slug.clone()));
        }

        let was_deleted = self.deleted.contains(&format!("{}/{}", item.kind.name(), item.slug));
        if is_new && was_deleted && item.publish && !self.overwrites {
            item.hold_back("It was deleted on the site");
        }

        if known(item, &history).is_none() {
            self.keep_readers(change, item, &history, is_new).await?;
        }
        if let Some(same) = known(item, &history) {
            if item.publish {
                change.mark_imported(item.kind, &item.slug, same.revision, role).await?;
            }
            return Ok(false);
        }

        // What the file would take the place of.
        let current = history.iter().find(|revision| revision.is_published() || !item.publish);
        let mut merged = None;
        if !is_new && !self.overwrites {
            match current {
                Some(current) => {
                    let base = history.iter().find(|revision| {
                        let was_exported = exported == Some(secret::hash(&revision.body));
                        revision.revision <= current.revision
                            && (was_exported || revision.imported_as == role)
                    });
                    let editor = last_editor(&history, current);
                    merged = base.and_then(|base| with_later_edits(item, base, current, editor));
                }
                None => item.hold_back("It is not published on the site"),
            }
        }
        if merged.is_some() && merged.as_ref() == current.map(|current| &current.body) {
            return Ok(false);
        }
        if item.publish && merge::has_marks(&item.record) {
            item.hold_back("It holds two versions of a passage");
        }
        note_what_it_covers(item, &history);

        write(change, item, role, merged, &history).await
    }

    /// An item that has moved is found at its new address.
    async fn locate(
        &self,
        change: &mut Change<'_>,
        item: &mut Incoming,
    ) -> sqlx::Result<Vec<Revision>> {
        let (slug, history) = revisions::find(change.connection(), item.kind, &item.slug).await?;
        if slug == item.slug {
            return Ok(history);
        }
        if self.addresses.contains(&(item.kind, slug.clone())) {
            return Ok(Vec::new());
        }

        item.notes.push(format!("It has moved here from {}.", item.slug));
        item.slug = slug;
        Ok(history)
    }

    async fn keep_readers(
        &self,
        change: &mut Change<'_>,
        item: &mut Incoming,
        history: &[Revision],
        is_new: bool,
    ) -> sqlx::Result<()> {
        if item.states_readers && (is_new || self.overwrites) {
            return Ok(());
        }

        let kept = match history.iter().find(|revision| revision.is_published() && item.publish) {
            Some(published) => readers::of(&published.value()),
            None => change.readers_at(item.kind, &item.slug).await?,
        };
        if readers::narrow(item.kind, &mut item.record, kept) {
            item.body =
                item.kind.body_of(&item.record).map_err(|why| sqlx::Error::Encode(why.into()))?;
            let like = if is_new { "the page above it" } else { "before" };
            item.notes.push(format!("It is for {} only, as {like}.", kept.who()));
        }
        Ok(())
    }
}

/// A draft that was imported before may have been edited since, and is left alone.
fn known<'a>(item: &Incoming, history: &'a [Revision]) -> Option<&'a Revision> {
    let mut same = history.iter().filter(|revision| revision.body == item.body);
    same.find(|revision| revision.is_published() || !item.publish)
}

/// Who last changed an item by hand. A revision that follows an imported file in the same second
/// is the import's own merge, and no one's edit.
fn last_editor<'a>(history: &'a [Revision], current: &Revision) -> Option<&'a str> {
    let is_merge = |revision: &Revision| {
        history.iter().any(|file| {
            file.revision + 1 == revision.revision
                && !file.imported_as.is_empty()
                && file.author == revision.author
                && file.created_at() == revision.created_at()
        })
    };

    let mut up_to_current = history.iter().filter(|revision| revision.revision <= current.revision);
    let edit =
        up_to_current.find(|revision| revision.imported_as.is_empty() && !is_merge(revision));
    edit.map(|revision| revision.author.as_str())
}

/// The file's changes since `base` together with the site's, if the site has any and they fit.
fn with_later_edits(
    item: &mut Incoming,
    base: &Revision,
    current: &Revision,
    editor: Option<&str>,
) -> Option<String> {
    // A catalogue comes from Lmod, which is right whatever was edited.
    if item.kind == Kind::Software || base.body == current.body {
        return None;
    }

    let theirs: Value = current.value();
    item.kind.decode(&theirs).ok()?;
    let merged = merge(&base.value(), &item.record, &theirs);
    let whole = item.kind.decode(&merged.value).ok();
    let whole = whole.filter(|whole| whole.validate(&Limits::default()).is_ok());

    let since = match editor {
        Some(editor) => format!("{editor} changed it on the site after this file was made"),
        None => "It was changed on the site after this file was made".to_owned(),
    };
    match whole.filter(|_| merged.conflicts.is_empty()) {
        Some(whole) => {
            item.notes.push(format!("{since}. Those changes are kept."));
            Some(whole.to_json())
        }
        None => {
            item.hold_back(&format!("{since}, in the same places"));
            None
        }
    }
}

fn note_what_it_covers(item: &mut Incoming, history: &[Revision]) {
    let Some(latest) = history.first() else { return };

    if !item.publish && latest.title() != item.title {
        let title = latest.title();
        item.notes.push(format!("It is a new draft of “{title}”, which has the same address."));
    } else if !latest.is_published() && latest.imported_as.is_empty() && latest.body != item.body {
        item.notes.push(format!("The draft by {} is in its history.", latest.author));
    }
}

/// The file is kept as it came even if it is merged: the next import starts from it.
async fn write(
    change: &mut Change<'_>,
    item: &Incoming,
    role: &str,
    merged: Option<String>,
    history: &[Revision],
) -> sqlx::Result<bool> {
    let mut revision = change.save(item.kind, &item.slug, &item.body).await?;
    change.mark_imported(item.kind, &item.slug, revision, role).await?;
    if let Some(body) = merged {
        revision = change.save(item.kind, &item.slug, &body).await?;
    }

    if item.publish {
        change.publish(item.kind, &item.slug, Some(revision)).await?;
        return Ok(true);
    }
    let is_changed = history.first().is_none_or(|latest| latest.revision != revision);
    if is_changed {
        change.audit_draft(item.kind, &item.slug, revision).await?;
    }
    Ok(is_changed)
}
