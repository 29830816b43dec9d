//! A fix is offered only once it has been tried.

use crate::{
    sbatch::Reading,
    submission::{Edit, Problem},
};

const MAX_TRIALS: usize = 20;
/// Each trial reads the whole script again, at each key, so a very long script gets fewer.
const MAX_TRIAL_BYTES: usize = 2 << 20;

/// Drops each fix that leaves its problem, brings a new error, or is not among the first.
pub(super) fn retain_working(
    problems: &mut [Problem],
    reading: &Reading,
    check: impl Fn(&Reading) -> Vec<Problem>,
) {
    let max_trials = (MAX_TRIAL_BYTES / reading.script.len().max(1)).clamp(1, MAX_TRIALS);
    let mut trials: Vec<(Edit, Vec<Problem>)> = Vec::new();

    for index in 0..problems.len() {
        let Some(fix) = &problems[index].fix else { continue };
        let is_tried = trials.iter().any(|(edit, _)| *edit == fix.edit);
        if !is_tried && trials.len() < max_trials {
            let problems_after = check(&reading.after(&fix.edit));
            trials.push((fix.edit.clone(), problems_after));
        }

        let trial = trials.iter().find(|(edit, _)| *edit == fix.edit);
        if !trial.is_some_and(|(_, after)| is_mended(&problems[index], problems, after)) {
            problems[index].fix = None;
        }
    }
}

/// Whether an edit took `problem` away and brought no new error. An edit moves lines, so problems
/// are told apart by their words.
fn is_mended(problem: &Problem, before: &[Problem], after: &[Problem]) -> bool {
    let count = |problems: &[Problem]| {
        problems.iter().filter(|other| other.message == problem.message).count()
    };

    // Another option's error is still the old one when only its numbers have changed.
    let is_old = |error: &Problem| {
        let is_of_other_option = error.option.is_some() && error.option != problem.option;
        before.iter().filter(|old| old.is_error()).any(|old| {
            old.message == error.message || (is_of_other_option && old.option == error.option)
        })
    };

    let is_gone = count(after) < count(before);
    is_gone && after.iter().filter(|other| other.is_error()).all(is_old)
}
