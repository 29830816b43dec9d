//! One imported item meets what the site holds. Unless told to overwrite, an import undoes
//! nothing that staff did since the file was made: no edit, move, closing, unpublishing
//! or deletion.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_base::{config::Limits, secret};

use super::{incoming::IncomingItem, pending::PendingDraft, site::version_key};
use crate::content::{
    merge, merge::merge, readers, records::Kind, revisions, revisions::Revision, store::Change,
};

/// What one import knows while it stores its items and uploads.
pub(super) struct Importer {
    pub overwrites: bool,
    /// A sync takes the files' text over later edits, but gives nothing more readers.
    pub syncs: bool,
    /// Whether the files are another program's. Such a file is the same one as a draft and published.
    pub is_foreign: bool,
    /// For each item and upload, the hash of what was exported.
    pub versions: BTreeMap<String, String>,
    /// The addresses of all items in this import.
    pub addresses: BTreeSet<(Kind, String)>,
    /// The addresses of the items that the site did not have before.
    pub created: BTreeSet<(Kind, String)>,
    /// What staff have deleted, as `docs/ssh` or `media/plan.pdf`.
    pub deleted: BTreeSet<String>,
    /// What has been unpublished at some time, in the same form.
    pub withdrawn: BTreeSet<String>,
}

/// Where a file comes from. It is read before the item is moved or held back.
struct FileOrigin {
    /// The hash of the revision that the file was exported from.
    exported_hash: Option<String>,
    /// What the file is imported as: `published` or `draft`.
    role: &'static str,
    is_foreign: bool,
}

impl FileOrigin {
    /// The newest revision up to `current` that the file was exported from or imported as.
    fn find_base<'a>(&self, history: &'a [Revision], current: &Revision) -> Option<&'a Revision> {
        history.iter().find(|revision| {
            let was_exported = self.exported_hash == Some(secret::hash(&revision.body));
            let was_imported = revision.imported_as == self.role
                || (self.is_foreign && !revision.imported_as.is_empty());
            revision.revision <= current.revision && (was_exported || was_imported)
        })
    }
}

impl Importer {
    /// Stores an item, and returns whether that changed the site.
    pub async fn store_item(
        &mut self,
        change: &mut Change<'_>,
        item: &mut IncomingItem,
    ) -> sqlx::Result<bool> {
        let origin = self.origin_of(item);
        let history = self.find_history(change, item).await?;

        let address = (item.kind, item.slug.clone());
        let is_new = history.is_empty() || self.created.contains(&address);
        if is_new {
            self.created.insert(address);
        }

        let takes_files = self.overwrites || self.syncs;
        if is_new && self.deleted.contains(&subject(item)) && item.publish && !takes_files {
            item.hold_back("It was deleted on the site");
        }

        // Fewer readers change the item's body, which may then be that of a revision.
        if find_identical(item, &history).is_none() {
            self.keep_readers(change, item, &history, is_new).await?;
        }
        if let Some(identical) = find_identical(item, &history) {
            if item.publish {
                change
                    .mark_imported(item.kind, &item.slug, identical.revision, origin.role)
                    .await?;
            }
            return Ok(false);
        }

        if item.publish && self.is_foreign && !self.overwrites && is_written_on_site(&history) {
            item.hold_back("A page that was written on the site has this address");
        }

        let mut merged_body = None;
        if !is_new && !takes_files && !item.is_held_back {
            if let Some(current) = find_replaced(item, &history) {
                merged_body = merge_later_edits(item, &origin, &history, current);
                if merged_body.as_ref() == Some(&current.body) {
                    return Ok(false);
                }
            } else if !self.is_only_imported(item, &history) {
                item.hold_back("It is not published on the site");
            }
        }

        if item.publish && merge::has_marks(&item.record) {
            item.hold_back("It holds two versions of a passage");
        }
        if self.syncs && item.publish {
            note_replaced_edit(item, &history);
        }
        note_covered_revision(item, &history);

        write(change, item, origin.role, merged_body, &history).await
    }

    /// The item's draft, if one step may publish it: it is the file's, and undoes nothing.
    pub async fn pending_draft(
        &self,
        change: &mut Change<'_>,
        item: &mut IncomingItem,
    ) -> sqlx::Result<Option<PendingDraft>> {
        if item.publish || item.is_held_back || !self.is_foreign {
            return Ok(None);
        }

        let history = change.history(item.kind, &item.slug).await?;
        let Some(latest) = history.first().filter(|latest| !latest.is_published()) else {
            return Ok(None);
        };
        if history.iter().any(|revision| revision.is_published() && revision.body == item.body) {
            return Ok(None);
        }

        if self.harmless_body(item, &history).as_ref() != Some(&latest.body) {
            item.notes.push(
                "Publishing it could undo what was done on the site, so look at it by itself."
                    .to_owned(),
            );
            return Ok(None);
        }

        Ok(Some(PendingDraft {
            kind: item.kind.name().to_owned(),
            slug: item.slug.clone(),
            version: revisions::version(&history),
            revision: latest.revision,
        }))
    }

    /// What the file may publish without undoing anything: itself, with the published edits.
    fn harmless_body(&self, item: &IncomingItem, history: &[Revision]) -> Option<String> {
        let published = history.iter().find(|revision| revision.is_published());
        let was_removed =
            self.deleted.contains(&subject(item)) || self.withdrawn.contains(&subject(item));

        let Some(published) = published.filter(|_| !self.overwrites) else {
            return (self.overwrites || !was_removed).then(|| item.body.clone());
        };

        let base = self.origin_of(item).find_base(history, published)?;
        let merged = merge(&base.value(), &item.record, &published.value());
        item.kind.body_of(&merged.value).ok().filter(|_| merged.conflicts.is_empty())
    }

    /// Whether an item is unpublished only because it has so far been imported as a draft.
    fn is_only_imported(&self, item: &IncomingItem, history: &[Revision]) -> bool {
        let subject = subject(item);

        self.is_foreign
            && history.iter().all(|revision| revision.imported_as == "draft")
            && !self.withdrawn.contains(&subject)
            && !self.deleted.contains(&subject)
    }

    fn origin_of(&self, item: &IncomingItem) -> FileOrigin {
        let key = version_key(item.kind, &item.slug, item.publish);

        FileOrigin {
            exported_hash: self.versions.get(&key).cloned(),
            role: if item.publish { "published" } else { "draft" },
            is_foreign: self.is_foreign,
        }
    }

    /// The item's history on the site. An item that has moved is found at its new address.
    async fn find_history(
        &self,
        change: &mut Change<'_>,
        item: &mut IncomingItem,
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

    /// Closes the item to those who cannot read it, or the page above it, on the site.
    async fn keep_readers(
        &self,
        change: &mut Change<'_>,
        item: &mut IncomingItem,
        history: &[Revision],
        is_new: bool,
    ) -> sqlx::Result<()> {
        if item.states_readers && (is_new || self.overwrites) {
            return Ok(());
        }

        let current_readers = match history.iter().find(|revision| revision.is_published()) {
            Some(published) if item.publish => readers::of_record(&published.value()),
            _ => change.readers_at(item.kind, &item.slug).await?,
        };

        if readers::narrow(item.kind, &mut item.record, current_readers) {
            let body = item.kind.body_of(&item.record);
            item.body = body.map_err(|reason| sqlx::Error::Encode(reason.into()))?;

            let model = if is_new { "the page above it" } else { "before" };
            item.notes.push(format!("It is for {} only, as {model}.", current_readers.who()));
        }
        Ok(())
    }
}

/// How the audit log names an item.
fn subject(item: &IncomingItem) -> String {
    format!("{}/{}", item.kind.name(), item.slug)
}

/// Whether readers see a page that no import has had a part in.
fn is_written_on_site(history: &[Revision]) -> bool {
    let mut up_to_published =
        history.iter().skip_while(|revision| !revision.is_published()).peekable();
    up_to_published.peek().is_some()
        && up_to_published.all(|revision| revision.imported_as.is_empty())
}

/// Notes it if a sync takes the place of what someone wrote on the site.
fn note_replaced_edit(item: &mut IncomingItem, history: &[Revision]) {
    let published = history.iter().find(|revision| revision.is_published());

    if let Some(edit) = published.filter(|revision| revision.imported_as.is_empty()) {
        item.notes.push(format!(
            "The file replaces what {} wrote on the site. That is in its history.",
            edit.author
        ));
    }
}

/// The revision that holds the item already. For a draft, any revision counts: one that was
/// imported before may have been edited since, and is left alone.
fn find_identical<'a>(item: &IncomingItem, history: &'a [Revision]) -> Option<&'a Revision> {
    let mut identical = history.iter().filter(|revision| revision.body == item.body);
    identical.find(|revision| revision.is_published() || !item.publish)
}

/// The revision that the item would take the place of.
fn find_replaced<'a>(item: &IncomingItem, history: &'a [Revision]) -> Option<&'a Revision> {
    if item.publish {
        history.iter().find(|revision| revision.is_published())
    } else {
        history.first()
    }
}

/// Who last changed an item by hand, up to `current`.
fn last_editor<'a>(history: &'a [Revision], current: &Revision) -> Option<&'a str> {
    let last_edit = history
        .iter()
        .filter(|revision| revision.revision <= current.revision)
        .find(|revision| revision.imported_as.is_empty() && !is_import_merge(history, revision))?;

    Some(&last_edit.author)
}

/// Whether a revision follows an imported file in the same second. It is then the import's own
/// merge, and no one's edit.
fn is_import_merge(history: &[Revision], revision: &Revision) -> bool {
    history.iter().any(|file| {
        file.revision + 1 == revision.revision
            && !file.imported_as.is_empty()
            && file.author == revision.author
            && file.created_at() == revision.created_at()
    })
}

/// A body with the file's changes and the site's, if the site has any and they fit together. If
/// they clash, the item is held back.
fn merge_later_edits(
    item: &mut IncomingItem,
    origin: &FileOrigin,
    history: &[Revision],
    current: &Revision,
) -> Option<String> {
    let base = origin.find_base(history, current)?;

    // A catalogue comes from Lmod, which is right whatever was edited.
    if item.kind == Kind::Software || base.body == current.body {
        return None;
    }

    let current_record = current.value();
    if item.kind.decode(&current_record).is_err() {
        return None;
    }

    let later_edit = match last_editor(history, current) {
        Some(editor) => format!("{editor} changed it on the site after this file was made"),
        None => "It was changed on the site after this file was made".to_owned(),
    };

    let merged = merge(&base.value(), &item.record, &current_record);
    if merged.conflicts.is_empty()
        && let Ok(merged_item) = item.kind.decode(&merged.value)
        && merged_item.validate(&Limits::default()).is_ok()
    {
        item.notes.push(format!("{later_edit}. Those changes are kept."));
        return Some(merged_item.to_json());
    }

    item.hold_back(&format!("{later_edit}, in the same places"));
    None
}

/// Notes it if the item lands on top of another item, or of someone's draft.
fn note_covered_revision(item: &mut IncomingItem, history: &[Revision]) {
    let Some(latest) = history.first() else { return };

    if !item.publish && latest.title() != item.title {
        let title = latest.title();
        item.notes.push(format!("It is a new draft of “{title}”, which has the same address."));
    } else if item.publish
        && item.record["source"]["section"] != latest.value()["source"]["section"]
    {
        item.notes.push(format!("It replaces “{}”, which is in its history.", latest.title()));
    } else if !latest.is_published() && latest.imported_as.is_empty() && latest.body != item.body {
        item.notes.push(format!("The draft by {} is in its history.", latest.author));
    }
}

/// Saves the item, and returns whether that changed the site. The file is kept as it came even if
/// it is merged: the next import starts from it.
async fn write(
    change: &mut Change<'_>,
    item: &IncomingItem,
    role: &str,
    merged_body: Option<String>,
    history: &[Revision],
) -> sqlx::Result<bool> {
    let mut revision = change.save(item.kind, &item.slug, &item.body).await?;
    change.mark_imported(item.kind, &item.slug, revision, role).await?;

    if let Some(body) = merged_body {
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
