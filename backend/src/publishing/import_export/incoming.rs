//! The things that an import brings, before they are stored.

use hpc_portal_api_types::visibility::Visibility;
use serde_json::Value;

use crate::content::records::Kind;

pub struct IncomingItem {
    pub kind: Kind,
    pub slug: String,
    pub title: String,
    pub(super) record: Value,
    /// The record as it is stored.
    pub(super) body: String,
    /// Whether the file says who may read the item.
    pub(super) states_readers: bool,
    pub publish: bool,
    /// Whether the file would undo something that was done on the site.
    pub(super) is_held_back: bool,
    /// What did not convert, and what else became of the item.
    pub notes: Vec<String>,
}

impl IncomingItem {
    /// Makes the item a draft, and notes why.
    pub(super) fn hold_back(&mut self, reason: &str) {
        self.publish = false;
        self.is_held_back = true;
        self.notes.push(format!("{reason}, so the file is only a draft."));
    }
}

pub(super) struct IncomingUpload {
    pub name: String,
    pub readers: Visibility,
    pub bytes: Vec<u8>,
    /// Whether the file may take the place of an upload of the same name.
    pub may_replace: bool,
}

pub(super) struct IncomingRedirect {
    pub kind: Kind,
    pub old: String,
    pub new: String,
}
