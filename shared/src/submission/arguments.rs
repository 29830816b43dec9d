//! A script's arguments, and the one line in which a person types them.

use super::Problem;
use crate::words::{self, shell_word};

const MAX_ARGUMENTS: usize = 1000;
const MAX_ARGUMENT_BYTES: usize = 64 << 10;
/// This stands in for `#` while a line is split, which would else end there as at a comment.
const HASH_STAND_IN: &str = "\0";

/// Cuts a line at spaces, with a shell's quotes and backslashes. Nothing is expanded.
pub fn split(line: &str) -> Result<Vec<String>, Problem> {
    if line.contains(HASH_STAND_IN) {
        return Err(not_one_line());
    }

    let Some(words) = shlex::split(&line.replace('#', HASH_STAND_IN)) else {
        return Err(Problem::error("The arguments have a quote that is not closed."));
    };
    Ok(words.iter().map(|word| word.replace(HASH_STAND_IN, "#")).collect())
}

/// The line that `split` reads back as `arguments`.
pub fn join(arguments: &[String]) -> String {
    let words: Vec<String> = arguments.iter().map(|argument| shell_word(argument)).collect();
    words.join(" ")
}

pub fn check(arguments: &[String]) -> Option<Problem> {
    let bytes: usize = arguments.iter().map(String::len).sum();
    if arguments.len() > MAX_ARGUMENTS || bytes > MAX_ARGUMENT_BYTES {
        return Some(Problem::error(format!(
            "A script takes at most {} of {} in all. Put a longer list in a file.",
            words::count(MAX_ARGUMENTS as u64, "argument"),
            words::bytes(MAX_ARGUMENT_BYTES as u64)
        )));
    }

    if arguments.iter().any(|argument| argument.contains(char::is_control)) {
        return Some(not_one_line());
    }

    let looks_unexpanded = |argument: &&String| {
        argument.starts_with("~/") || argument.starts_with('$') || argument.contains("*.")
    };
    let argument = arguments.iter().find(looks_unexpanded)?;
    Some(Problem::warning(format!(
        "No shell reads the arguments, so the script gets “{argument}” letter for letter."
    )))
}

fn not_one_line() -> Problem {
    Problem::error("Each argument must be one line of text.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_text;

    #[test]
    fn a_line_is_cut_as_a_shell_would_but_has_no_comments() {
        let words = split(r#"sample7.fq 'a b' "" #3 $HOME"#).unwrap();
        assert_eq!(words, ["sample7.fq", "a b", "", "#3", "$HOME"]);
        assert!(split("it's").is_err());
    }

    #[test]
    fn any_arguments_come_back_from_their_line() {
        let pieces = ["a", " ", "'", "\"", "\\", "#", "$", "é", "|", "=", "~"];

        for text in random_text::from_pieces(&pieces) {
            let arguments: Vec<String> = text.split('|').map(str::to_owned).collect();
            assert_eq!(split(&join(&arguments)), Ok(arguments));
        }
    }
}
