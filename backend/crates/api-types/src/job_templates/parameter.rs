//! A template's parameter: which values it takes, and how a script's commands get them.

use hpc_portal_shared::{
    sbatch::values::Kind, submission::arguments, units::whole_number, words::shell_word,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const QUOTES: [char; 2] = ['\'', '"'];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub name: String,
    pub label: Option<String>,
    #[serde(default, rename = "type")]
    pub kind: ParameterKind,
    pub default: Option<String>,
    /// For a number.
    pub least: Option<u64>,
    pub most: Option<u64>,
    /// For a choice.
    #[serde(default)]
    pub choices: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParameterKind {
    #[default]
    Text,
    Number,
    Choice,
    Time,
    Size,
    /// A text in which a `~/` at the start is the user's home.
    Path,
    /// A program with its arguments. A bash script uses it as `"${name[@]}"`.
    Command,
}

impl Parameter {
    /// What to call the parameter in a form: its label, or else its name.
    pub fn label(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    /// Whether the parameter's value can be long.
    pub fn is_text(&self) -> bool {
        matches!(self.kind, ParameterKind::Text | ParameterKind::Path | ParameterKind::Command)
    }

    /// The lines that give the script's commands this value.
    pub(super) fn assignment(&self, value: &str) -> String {
        let name = &self.name;

        match self.kind {
            ParameterKind::Path => format!("{name}={}\n", path_word(value)),
            ParameterKind::Command => command_assignment(name, value),
            _ => format!("{name}={}\n", shell_word(value)),
        }
    }

    /// Checks a value. The error says what to write in its place.
    pub(super) fn check(&self, value: &str) -> Result<(), String> {
        if value.contains(char::is_control) {
            return Err("write one line of text.".to_owned());
        }

        match self.kind {
            ParameterKind::Text | ParameterKind::Path => Ok(()),
            ParameterKind::Command => check_command(value),
            ParameterKind::Time => Kind::Time.check(value),
            ParameterKind::Size => Kind::Size.check(value),
            ParameterKind::Choice => self.check_choice(value),
            ParameterKind::Number => self.check_number(value),
        }
    }

    fn check_choice(&self, value: &str) -> Result<(), String> {
        if self.choices.iter().any(|choice| choice == value) {
            return Ok(());
        }

        Err(format!("choose one of {}.", self.choices.join(", ")))
    }

    fn check_number(&self, value: &str) -> Result<(), String> {
        let min = self.least.unwrap_or(0);
        let allowed = min..=self.most.unwrap_or(u64::MAX);
        if whole_number(value).is_some_and(|number| allowed.contains(&number)) {
            return Ok(());
        }

        Err(match self.most {
            Some(max) => format!("write a whole number from {min} to {max}."),
            None => format!("write a whole number of {min} or more."),
        })
    }
}

/// Refuses a command that needs a shell. No shell reads a program's line, so it would quietly do
/// something else.
fn check_command(value: &str) -> Result<(), String> {
    let mut words = value.split_whitespace().peekable();
    let program = words.peek().ok_or("name a program.")?;
    let sets_variable = program.split_once('=').is_some_and(|(name, _)| {
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    });

    // A word in quotes may be meant letter for letter.
    let mut unquoted = words.take_while(|word| !word.contains(QUOTES));
    if sets_variable || unquoted.any(needs_shell) {
        return Err("write one program and its arguments. For variables, pipes or redirection, \
                    open the template in the composer and edit the script."
            .to_owned());
    }
    Ok(())
}

fn needs_shell(word: &str) -> bool {
    let is_operator = word.trim_start_matches(['1', '2']).starts_with(['|', '&', '<', '>']);
    is_operator || word.ends_with(';') || word.contains('$')
}

/// The lines that put a program and its arguments into a bash array.
fn command_assignment(name: &str, value: &str) -> String {
    let whole = path_word(value);
    let words = match arguments::split(value) {
        Ok(words) if words.len() > 1 || value.contains(QUOTES) => words,
        _ => return format!("{name}=({whole})\n"),
    };

    let words: Vec<String> = words.iter().map(|word| path_word(word)).collect();
    format!(
        "{name}=({})\n[ ! -e {whole} ] || {name}=({whole}) # if all of it is one file's name\n",
        words.join(" ")
    )
}

/// The path as one word for a shell, in which a `~/` at the start is the user's home.
fn path_word(path: &str) -> String {
    match path.strip_prefix("~/") {
        Some(rest) => format!("\"$HOME\"/{}", shell_word(rest)),
        None => shell_word(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_needs_a_shell_is_refused() {
        let refused =
            [" ", "A=1 fit", "fit > log", "fit 2>&1", "a; b", "a | b", "fit --in=$SCRATCH"];
        for line in refused {
            assert!(check_command(line).is_err(), "{line}");
        }

        for line in ["./fit --lr=1 2", "awk '{ print $1 }'", "~/a=b/fit"] {
            assert_eq!(check_command(line), Ok(()), "{line}");
        }
    }
}
