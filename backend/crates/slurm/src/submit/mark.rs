//! Where a job carries the portal's mark.
//!
//! It stands as the script's path, which a job sent over REST does not have. Accounting keeps
//! only the comment, so a job that has none carries it there too. v0.0.38 frees `argv` before it
//! sends it, so there the mark follows the user's comment.

use serde_json::json;

use super::Fields;
use crate::Version;

const PREFIX: &str = "hpc-portal:";

pub(super) fn attach(
    job: &mut Fields,
    comment: Option<&str>,
    mark: &str,
    arguments: &[String],
    version: Version,
) {
    let mark = format!("{PREFIX}{mark}");
    let comment = match comment {
        Some(comment) if version.is_legacy() => format!("{comment} {mark}"),
        Some(comment) => comment.to_owned(),
        None => mark.clone(),
    };
    job.insert("comment".to_owned(), json!(comment));

    if !version.is_legacy() {
        let argv = [&[mark], arguments].concat();
        job.insert("argv".to_owned(), json!(argv));
    }
}

/// As `split`, for a job's command, in which some releases put the script's arguments after the mark.
pub(crate) fn split_command(command: Option<String>) -> (Option<String>, Option<String>) {
    let after_prefix = command.as_deref().and_then(|text| text.strip_prefix(PREFIX));
    let mark = after_prefix.and_then(|text| text.split(' ').next());

    match mark {
        Some(mark) => (None, Some(mark.to_owned())),
        None => (command, None),
    }
}

/// The text without a mark at its end, and the mark.
pub(crate) fn split(text: Option<String>) -> (Option<String>, Option<String>) {
    match text.as_deref().and_then(|text| text.rsplit_once(PREFIX)) {
        Some((before, mark)) if !mark.contains(' ') => {
            let comment = before.strip_suffix(' ').filter(|comment| !comment.is_empty());
            (comment.map(str::to_owned), Some(mark.to_owned()))
        }
        _ => (text, None),
    }
}
