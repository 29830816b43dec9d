//! A draft that was opened from somewhere, and changing its script.

use hpc_portal_shared::submission::{Draft, Edit};

pub struct OpenedDraft {
    pub draft: Draft,
    /// What the person should know of how the draft was found.
    pub notice: Option<String>,
}

/// The draft with its options folded into its script, and the edits applied to that script.
pub fn edited(draft: Draft, edits: &[Edit]) -> Draft {
    let mut draft = draft.folded();

    for edit in edits {
        draft.script = edit.apply(&draft.script);
    }
    draft
}
