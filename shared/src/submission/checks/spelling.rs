//! Names that the site does not have.

use crate::{sbatch::Setting, submission::Problem, words};

/// More would bury the message.
const MAX_LISTED: usize = 12;

/// An error that lists the names that would do.
pub(super) fn with_choices(setting: &Setting, message: &str, choices: &[&str]) -> Problem {
    let mut listed: Vec<&str> = Vec::new();
    for choice in choices {
        if listed.len() <= MAX_LISTED && !listed.contains(choice) {
            listed.push(choice);
        }
    }

    match listed.len() {
        0 => setting.error(message),
        1..=MAX_LISTED => setting.error(format!("{message} You can use {}.", listed.join(", "))),
        _ => setting
            .error(format!("{message} You can use {} and more.", listed[..MAX_LISTED].join(", "))),
    }
}

/// As `with_choices`. Where one of them is near to what was `typed`, the fix puts it in its place.
pub(super) fn misspelt(setting: &Setting, typed: &str, message: &str, choices: &[&str]) -> Problem {
    let problem = with_choices(setting, message, choices);
    let Some(meant) = words::nearest(typed, choices.iter().copied()) else { return problem };

    let separators = [',', ':', '=', '/'];
    let mended = setting.value.split_inclusive(separators).map(|piece| {
        let name = piece.trim_end_matches(separators);
        if name == typed { format!("{meant}{}", &piece[name.len()..]) } else { piece.to_owned() }
    });
    problem.with_fix(format!("Use {meant}"), setting.change_to(&mended.collect::<String>()))
}
