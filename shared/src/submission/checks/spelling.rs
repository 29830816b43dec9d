//! Names that the site does not have.

use crate::{sbatch::Setting, submission::Problem, words};

/// More names would bury the message.
const MAX_LISTED_NAMES: usize = 12;

/// An error that lists the names that would do.
pub(super) fn with_choices(setting: &Setting, message: &str, choices: &[&str]) -> Problem {
    let mut listed: Vec<&str> = Vec::new();
    for choice in choices {
        if listed.len() <= MAX_LISTED_NAMES && !listed.contains(choice) {
            listed.push(choice);
        }
    }

    match listed.len() {
        0 => setting.error(message),
        1..=MAX_LISTED_NAMES => {
            setting.error(format!("{message} You can use {}.", listed.join(", ")))
        }
        _ => {
            let first = listed[..MAX_LISTED_NAMES].join(", ");
            setting.error(format!("{message} You can use {first} and more."))
        }
    }
}

/// An error that lists the names that would do. Where one of them is near to what was `typed`, the
/// fix puts it in its place.
pub(super) fn misspelt(setting: &Setting, typed: &str, message: &str, choices: &[&str]) -> Problem {
    let problem = with_choices(setting, message, choices);
    let Some(meant) = words::nearest(typed, choices.iter().copied()) else { return problem };

    let separators = [',', ':', '=', '/'];
    let pieces = setting.value.split_inclusive(separators).map(|piece| {
        let name = piece.trim_end_matches(separators);
        if name == typed { format!("{meant}{}", &piece[name.len()..]) } else { piece.to_owned() }
    });
    let mended: String = pieces.collect();
    problem.with_fix(format!("Use {meant}"), setting.change_to(&mended))
}
