//! Options that nobody knows, and the ones that were probably meant.

use super::{
    getopt,
    plugins::{self, PluginOption},
    replace_line,
    table::OPTIONS,
    words::{self, Word},
};
use crate::{submission::Problem, words::nearest};

/// Finding the nearest name costs more than reading a line, and a wrong file is wrong on every line.
const MAX_GUESSES: usize = 20;

/// Names that other schedulers and older releases use, which no spelling distance would find.
const OTHER_NAMES: [(&str, &str); 5] = [
    ("workdir", "chdir"),
    ("walltime", "time"),
    ("memory", "mem"),
    ("queue", "partition"),
    ("name", "job-name"),
];

/// Takes the unknown long options out of `words`, each with an error and, if one is close, a fix.
pub(super) fn take_misspelt(
    words: &mut Vec<Word>,
    script: &str,
    declared: &[PluginOption],
    problems: &mut Vec<Problem>,
) {
    let mut guesses = 0;
    let mut remaining = std::mem::take(words).into_iter().peekable();

    while let Some(word) = remaining.next() {
        let Some((name, attached)) = plugins::unknown_long_option(&word.text) else {
            let takes_next = getopt::takes_next(&word);
            words.push(word);
            if takes_next {
                words.extend(remaining.next());
            }
            continue;
        };

        // Its value would give a second error for the same typo.
        if attached.is_none() {
            remaining.next_if(|next| next.line == word.line && !next.text.starts_with('-'));
        }

        guesses += 1;
        let meant = if guesses <= MAX_GUESSES { likely_meant(name, declared) } else { None };
        let problem = match meant {
            Some(meant) => error_with_correction(&word, name, meant, script),
            None => Problem::error(format!(
                "There is no option --{name}. If a plugin of this system adds it, put it on the \
                 srun line of your script."
            )),
        };
        problems.push(problem.at_line(word.line));
    }
}

fn likely_meant<'a>(name: &str, declared: &'a [PluginOption]) -> Option<&'a str> {
    if let Some((_, ours)) = OTHER_NAMES.iter().find(|(theirs, _)| *theirs == name) {
        return Some(ours);
    }

    let sbatch_names = OPTIONS.iter().map(|known| known.name);
    let plugin_names = declared.iter().map(|known| known.option.as_str());
    nearest(&name.replace('_', "-"), sbatch_names.chain(plugin_names))
}

fn error_with_correction(word: &Word, name: &str, meant: &str, script: &str) -> Problem {
    let problem = Problem::error(format!("There is no option --{name}. Write --{meant}."));
    let Some(line) = words::lines(script).nth(word.line - 1) else { return problem };

    let (before, from_word) = line.text.split_at(word.span.start - line.offset);
    let mended = format!("{before}{}", from_word.replacen(name, meant, 1));
    problem.with_fix(format!("Use --{meant}"), replace_line(word.line, mended))
}
