//! What Slurm and MPI launchers add to a benchmark's output.

use super::Outcome;

/// What launchers and Slurm print when a run does not end by itself.
const FORCED_ENDINGS: [(&str, Outcome); 13] = [
    ("DUE TO TIME LIMIT", Outcome::CutShort),
    (" CANCELLED AT ", Outcome::CutShort),
    ("^C", Outcome::CutShort),
    ("Segmentation fault", Outcome::Failed),
    ("MPI_ABORT", Outcome::Failed),
    ("MPI_Abort", Outcome::Failed),
    ("MPI_ERRORS_ARE_FATAL", Outcome::Failed),
    ("BAD TERMINATION", Outcome::Failed),
    ("exited on signal", Outcome::Failed),
    ("exited with non-zero status", Outcome::Failed),
    ("Exited with exit code", Outcome::Failed),
    ("srun: error: Node failure", Outcome::Failed),
    ("oom-kill", Outcome::Failed),
];

/// The first line that says that the run did not end by itself, with the outcome that it implies.
pub(super) fn forced_ending(text: &str) -> Option<(Outcome, &str)> {
    text.lines().find_map(|line| {
        let (_, outcome) = FORCED_ENDINGS.iter().find(|(marker, _)| line.contains(marker))?;
        Some((*outcome, line))
    })
}

/// The text without the task's number that `srun --label` puts in front of each line. It is `None`
/// unless more than three quarters of the lines have one.
pub(super) fn without_rank_labels(text: &str) -> Option<String> {
    let line_count = text.lines().filter(|line| !line.is_empty()).count();
    let labelled_count = text.lines().filter(|line| has_rank_label(line)).count();
    if labelled_count * 4 <= line_count * 3 {
        return None;
    }

    let lines = text.lines().map(|line| strip_number(line).unwrap_or(line));
    Some(lines.flat_map(|line| [line, "\n"]).collect())
}

fn has_rank_label(line: &str) -> bool {
    let Some(rest) = strip_number(line) else { return false };

    // NetPIPE numbers its own rows in the same way, so a labelled one starts with two numbers.
    let is_netpipe_row = rest.contains(" times ");
    !is_netpipe_row || strip_number(rest).is_some()
}

/// What follows a number and a colon at the start of the line.
fn strip_number(line: &str) -> Option<&str> {
    let (prefix, rest) = line.split_once(':')?;
    let is_number = prefix.trim().parse::<u32>().is_ok();
    let stands_apart = rest.is_empty() || rest.starts_with(' ');

    (is_number && stands_apart).then_some(rest)
}
