//! The lines that mark a passage of which a text holds two versions.

use serde_json::Value;

pub const CONFLICT_START: &str = "<<<<<<< yours";
const CONFLICT_END: &str = ">>>>>>> theirs";

/// Whether some text in the record still holds both versions of a passage.
pub fn has_marks(record: &Value) -> bool {
    match record {
        Value::String(text) => has_portal_marks(text) || has_git_marks(text),
        Value::Array(items) => items.iter().any(has_marks),
        Value::Object(fields) => fields.values().any(has_marks),
        _ => false,
    }
}

fn has_portal_marks(text: &str) -> bool {
    text.lines().any(|line| [CONFLICT_START, CONFLICT_END].contains(&line.trim()))
}

/// Whether git's marks stand outside the blocks of code, in which a page about git may quote them.
fn has_git_marks(text: &str) -> bool {
    let mut is_code = false;
    let mut prose = text.lines().filter(|line| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        is_code ^= is_fence;
        !is_code
    });

    // The second search goes on from the line at which the first stopped.
    prose.any(|line| line.starts_with("<<<<<<< ")) && prose.any(|line| line.starts_with(">>>>>>> "))
}
