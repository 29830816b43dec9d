//! The `#SBATCH` lines above a script's first command.

use super::{
    replace_line,
    words::{self, Line, Truncation, Word},
};
use crate::{
    submission::{Edit, Problem},
    words::{grouped, nearest},
};

/// Enough for a heterogeneous job of 128 components, which is Slurm's limit.
pub(super) const MAX_WORDS: usize = 2000;

impl Line<'_> {
    /// The length of `#SBATCH`, or of its old name, if the line starts with it.
    pub(super) fn directive_mark_len(&self) -> Option<usize> {
        let mark = ["#SBATCH", "#SLURM"].into_iter().find(|mark| self.text.starts_with(mark))?;
        Some(mark.len())
    }

    pub(super) fn is_command(&self) -> bool {
        let first = self.text.bytes().find(|byte| !byte.is_ascii_whitespace());
        first.is_some_and(|byte| byte != b'#')
    }

    pub(super) fn starts_component(&self) -> bool {
        let Some(mark_len) = self.directive_mark_len() else { return false };
        let (words, _) = self.words(mark_len);
        words.iter().any(is_separator)
    }

    /// The words after the first `skip` bytes.
    /// If the line's last words are lost, a problem says so.
    pub(super) fn checked_words(&self, skip: usize, problems: &mut Vec<Problem>) -> Vec<Word> {
        let (words, truncation) = self.words(skip);
        if let Some(truncation) = truncation {
            problems.push(truncation_problem(truncation).at_line(self.number));
        }
        words
    }
}

fn truncation_problem(truncation: Truncation) -> Problem {
    match truncation {
        Truncation::OpenQuote => Problem::error("A quote is opened and not closed."),
        Truncation::HashInWord => Problem::warning(
            "A # starts a comment even inside a word, so the rest of the line is ignored. \
             Put quotes round a value that holds one.",
        ),
        Truncation::EmptyWord => {
            Problem::warning("An empty word ends the line, so the rest of it is ignored.")
        }
    }
}

pub(super) fn too_many_words() -> Problem {
    let limit = grouped(MAX_WORDS as u64);
    Problem::error(format!("A script's directives can have at most {limit} words."))
}

fn is_separator(word: &Word) -> bool {
    ["hetjob", "packjob"].iter().any(|mark| word.text.eq_ignore_ascii_case(mark))
}

/// The words of each component's directives. There is always one component.
pub(super) fn component_words(script: &str, problems: &mut Vec<Problem>) -> Vec<Vec<Word>> {
    let mut finished = Vec::new();
    let mut current = Vec::new();
    let mut first_command = None;
    let mut word_count = 0;

    'lines: for line in words::lines(script) {
        match (line.directive_mark_len(), first_command) {
            (Some(mark_len), None) => {
                for word in line.checked_words(mark_len, problems) {
                    word_count += 1;
                    if word_count > MAX_WORDS {
                        problems.push(too_many_words().at_line(line.number));
                        break 'lines;
                    }

                    if is_separator(&word) {
                        finished.push(std::mem::take(&mut current));
                    } else {
                        current.push(word);
                    }
                }
            }
            (Some(_), Some(command)) => problems.push(late_directive(line.number, command)),
            (None, None) => {
                problems.extend(near_miss(&line));
                first_command = line.is_command().then_some(line.number);
            }
            (None, Some(_)) => {}
        }
    }

    finished.push(current);
    finished
}

fn late_directive(line: usize, first_command: usize) -> Problem {
    let message = format!(
        "This directive is ignored, because it comes after the first command (line {first_command})."
    );
    Problem::warning(message).at_line(line).with_fix("Move it up", Edit::MoveUp { line })
}

/// The warning for a line that was surely meant as a directive. `##SBATCH` is how people switch
/// one off, so it passes.
fn near_miss(line: &Line) -> Option<Problem> {
    let text = line.text.trim_start();
    let comment = text.strip_prefix('#');
    let (mark, options) = comment.unwrap_or(text).trim_start().split_once([' ', '\t'])?;
    if mark.contains('#') || !options.trim_start().starts_with('-') {
        return None;
    }

    let message = if comment.is_some() && nearest(mark, ["SBATCH"]).is_some() {
        "This line is ignored: a directive starts with exactly #SBATCH, in capitals and with no \
         space in front of it or inside it. To switch one off, write ##SBATCH."
    } else if comment.is_none() && mark == "SBATCH" {
        "This line lacks its #, so it is run as a command, and the directives below it are ignored."
    } else {
        return None;
    };

    let fix = replace_line(line.number, format!("#SBATCH {options}"));
    Some(Problem::warning(message).at_line(line.number).with_fix("Make it a directive", fix))
}
