//! A template, and filling it in.
//!
//! A value never enters a command's text, where its meaning would depend on the quotes round it.
//! Commands get it as a shell variable; only `#SBATCH` lines have `{{name}}` placeholders.

use std::collections::{BTreeMap, HashSet};

use hpc_portal_shared::{
    sbatch,
    sbatch::{values::Kind, words::escape},
    submission::{Draft, arguments},
    units::whole_number,
    words::shell_word,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_PARAMETERS: usize = 200;
/// What the values may take, counted once for each placeholder.
const MAX_FILLED_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JobTemplate {
    pub title: String,
    pub about: Option<String>,
    /// `#SBATCH` lines use a parameter as `{{name}}`, and commands as `"$name"`.
    pub script: String,
    /// For the script, as they are typed in the composer. They may use `{{name}}` too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
    /// Where the job is submitted from. It may use `{{name}}` too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    #[serde(default)]
    pub parameters: Vec<Parameter>,
}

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
    pub fn label(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    /// Whether its value can be long.
    pub fn is_text(&self) -> bool {
        matches!(self.kind, ParameterKind::Text | ParameterKind::Path | ParameterKind::Command)
    }

    /// The lines that give the script's commands this value.
    fn assignment(&self, value: &str) -> String {
        let name = &self.name;
        match self.kind {
            ParameterKind::Path => format!("{name}={}\n", path_word(value)),
            ParameterKind::Command => command_assignment(name, value),
            _ => format!("{name}={}\n", shell_word(value)),
        }
    }

    fn check(&self, value: &str) -> Result<(), String> {
        let least = self.least.unwrap_or(0);
        let most = self.most.unwrap_or(u64::MAX);
        match self.kind {
            _ if value.contains(char::is_control) => Err("write one line of text.".to_owned()),
            ParameterKind::Text | ParameterKind::Path => Ok(()),
            ParameterKind::Command => check_command(value),
            ParameterKind::Time => Kind::Time.check(value),
            ParameterKind::Size => Kind::Size.check(value),
            ParameterKind::Choice if self.choices.iter().any(|choice| choice == value) => Ok(()),
            ParameterKind::Choice => Err(format!("choose one of {}.", self.choices.join(", "))),
            ParameterKind::Number
                if whole_number(value).is_some_and(|it| (least..=most).contains(&it)) =>
            {
                Ok(())
            }
            ParameterKind::Number => Err(match self.most {
                Some(most) => format!("write a whole number from {least} to {most}."),
                None => format!("write a whole number of {least} or more."),
            }),
        }
    }
}

fn path_word(path: &str) -> String {
    match path.strip_prefix("~/") {
        Some(rest) => format!("\"$HOME\"/{}", shell_word(rest)),
        None => shell_word(path),
    }
}

/// No shell reads a program's line, so what needs one would quietly do something else.
fn check_command(value: &str) -> Result<(), String> {
    let mut words = value.split_whitespace().peekable();
    let program = words.peek().ok_or("name a program.")?;
    let sets_variable = program.split_once('=').is_some_and(|(name, _)| {
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    });

    // A word in quotes may be meant letter for letter.
    let mut unquoted = words.take_while(|word| !word.contains(['\'', '"']));
    let needs_shell = |word: &str| {
        let is_operator = word.trim_start_matches(['1', '2']).starts_with(['|', '&', '<', '>']);
        is_operator || word.ends_with(';') || word.contains('$')
    };
    if sets_variable || unquoted.any(needs_shell) {
        return Err("write one program and its arguments. For variables, pipes or redirection, \
                    open the template in the composer and edit the script."
            .to_owned());
    }
    Ok(())
}

fn command_assignment(name: &str, value: &str) -> String {
    let whole = path_word(value);
    let Some(words) =
        arguments::split(value).ok().filter(|words| words.len() > 1 || value.contains(['"', '\'']))
    else {
        return format!("{name}=({whole})\n");
    };

    let words: Vec<String> = words.iter().map(|word| path_word(word)).collect();
    format!(
        "{name}=({})\n[ ! -e {whole} ] || {name}=({whole}) # if all of it is one file's name\n",
        words.join(" ")
    )
}

fn placeholders(line: &str) -> impl Iterator<Item = &str> {
    line.split("{{").skip(1).filter_map(|after| Some(after.split_once("}}")?.0))
}

impl JobTemplate {
    /// The message starts with the key that is at fault.
    pub fn validate(&self) -> Result<(), String> {
        if self.title.trim().is_empty() {
            return Err("title: a template needs a title".to_owned());
        }
        if self.parameters.len() > MAX_PARAMETERS {
            return Err(format!("parameters: a template can have at most {MAX_PARAMETERS}"));
        }
        for (index, parameter) in self.parameters.iter().enumerate() {
            let name = &parameter.name;
            let is_variable = name.starts_with(|c: char| c.is_ascii_lowercase())
                && name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_');
            let fault = match parameter.default.as_deref().map(|default| parameter.check(default)) {
                _ if !is_variable => {
                    "name: use lower-case letters, digits and _, and start with a letter".to_owned()
                }
                _ if self.parameters[..index].iter().any(|it| it.name == *name) => {
                    "name: it is used twice".to_owned()
                }
                _ if parameter.kind == ParameterKind::Choice && parameter.choices.is_empty() => {
                    "choices: list at least one".to_owned()
                }
                Some(Err(why)) => format!("default: {why}"),
                _ => continue,
            };
            return Err(format!("parameters[{index}].{fault}"));
        }
        for (number, line) in (1..).zip(self.script.lines()) {
            for name in placeholders(line) {
                match (
                    line.starts_with("#SBATCH"),
                    self.parameters.iter().any(|it| it.name == name),
                ) {
                    (true, false) => {
                        return Err(format!(
                            "script: line {number} uses {{{{{name}}}}}, which is not a parameter"
                        ));
                    }
                    (false, true) => {
                        return Err(format!(
                            "script: line {number} is not a directive, so write \"${name}\" for {{{{{name}}}}}"
                        ));
                    }
                    _ => {}
                }
            }
        }
        for (key, text) in [("arguments", &self.arguments), ("directory", &self.directory)] {
            let mut used = placeholders(text.as_deref().unwrap_or_default());
            if let Some(name) =
                used.find(|name| self.parameters.iter().all(|known| known.name != *name))
            {
                return Err(format!("{key}: {{{{{name}}}}} is not a parameter"));
            }
        }
        if arguments::split(self.arguments.as_deref().unwrap_or_default()).is_err() {
            return Err("arguments: a quote is opened and not closed".to_owned());
        }

        let interpreter = sbatch::interpreter(&self.script).unwrap_or("sh");
        let is_shell = interpreter
            .split([' ', '/'])
            .any(|word| ["sh", "bash", "zsh", "ksh", "dash"].contains(&word));
        match self.variables().next() {
            Some(used) if !is_shell => {
                Err(format!("script: only a script for sh or bash can use ${}", used.name))
            }
            _ => Ok(()),
        }
    }

    /// The parameters that commands use.
    fn variables(&self) -> impl Iterator<Item = &Parameter> {
        let used = self.script.split('$').skip(1).map(|after| {
            after
                .trim_start_matches(['{', '(', '#'])
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()
        });
        let used: HashSet<&str> = used.flatten().collect();
        self.parameters.iter().filter(move |parameter| used.contains(parameter.name.as_str()))
    }

    fn value<'a>(&'a self, name: &str, given: &'a BTreeMap<String, String>) -> &'a str {
        let parameter = self.parameters.iter().find(|parameter| parameter.name == name);
        let default = parameter.and_then(|parameter| parameter.default.as_ref());
        given.get(name).or(default).map_or("", String::as_str)
    }

    /// A long value in many placeholders would multiply. Gives the name at which they take too much.
    fn overfills(&self, script: &str, given: &BTreeMap<String, String>) -> Option<String> {
        let words = arguments::split(self.arguments.as_deref().unwrap_or_default());
        let others = words.iter().flatten().chain(&self.directory).map(String::as_str);
        let texts = script.lines().filter(|line| line.starts_with("#SBATCH")).chain(others);

        let mut bytes = 0;
        for name in texts.flat_map(placeholders) {
            bytes += self.value(name, given).len();
            if bytes > MAX_FILLED_BYTES {
                return Some(name.to_owned());
            }
        }
        None
    }

    /// The job, or what is wrong with each value, by the parameter's name.
    pub fn draft(
        &self,
        given: &BTreeMap<String, String>,
    ) -> Result<Draft, BTreeMap<String, String>> {
        let filled = |text: &String| substitute(text, |name| self.value(name, given).to_owned());
        // Cut first, so that a value stays one argument whatever it holds.
        let words = arguments::split(self.arguments.as_deref().unwrap_or_default());

        Ok(Draft {
            script: self.fill(given)?,
            arguments: words.iter().flatten().map(filled).collect(),
            directory: self.directory.as_ref().map(filled),
            ..Draft::default()
        })
    }

    /// As `draft`, for the script alone.
    pub fn fill(
        &self,
        given: &BTreeMap<String, String>,
    ) -> Result<String, BTreeMap<String, String>> {
        let value = |parameter: &Parameter| self.value(&parameter.name, given);
        let unknown =
            given.keys().filter(|name| self.parameters.iter().all(|it| it.name != **name));
        let mut faults: BTreeMap<String, String> = unknown
            .take(MAX_PARAMETERS)
            .map(|name| (name.clone(), "there is no such parameter.".to_owned()))
            .collect();
        for parameter in &self.parameters {
            if let Err(fault) = parameter.check(value(parameter)) {
                faults.extend([(parameter.name.clone(), fault)]);
            }
        }
        if !faults.is_empty() {
            return Err(faults);
        }

        let template = sbatch::edit::mended(&self.script);
        if let Some(name) = self.overfills(&template, given) {
            let why = "in all the places that use them, the values would take more than 1 MiB.";
            return Err([(name, why.to_owned())].into());
        }

        let mut assignments: String =
            self.variables().map(|parameter| parameter.assignment(value(parameter))).collect();
        let named = |name: &str| self.value(name, given);
        let mut script = String::new();
        for line in template.lines() {
            if line.starts_with("#SBATCH") {
                // A directive whose value is left empty is left out.
                if placeholders(line).all(|name| !named(name).is_empty()) {
                    script += &substitute(line, |name| escape(named(name)));
                    script.push('\n');
                }
                continue;
            }
            if !assignments.is_empty() && line.trim_start().starts_with(|c: char| c != '#') {
                script += &(std::mem::take(&mut assignments) + "\n");
            }
            script += &format!("{line}\n");
        }
        Ok(script)
    }
}

/// In one pass, so that a value that looks like a placeholder stays as it is.
fn substitute(line: &str, value: impl Fn(&str) -> String) -> String {
    let mut parts = line.split("{{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| match part.split_once("}}") {
        Some((name, rest)) => text + &value(name) + rest,
        None => text + "{{" + part,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn template(script: &str) -> JobTemplate {
        let parameters = json!([{ "name": "text" }, { "name": "n", "type": "number", "most": 4, "default": "1" }]);
        serde_json::from_value(json!({ "title": "t", "script": script, "parameters": parameters }))
            .unwrap()
    }

    #[test]
    fn any_text_reaches_the_directive_and_the_shell_unchanged() {
        let template = template(
            "#!/bin/sh\n#SBATCH --comment=\"<{{text}}>\" -J {{text}}\nprintf %s \"$text\"",
        );
        let pieces = [
            "'",
            "\"",
            "\\",
            " ",
            "#",
            "$(echo no)",
            "`",
            "{{n}}",
            "é",
            "\u{a0}",
            "–",
            "“",
            "--hold",
            ";",
            "!",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let text: String =
                (0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let script = template.fill(&[("text".to_owned(), text.clone())].into()).unwrap();
            let reading = sbatch::read(&script);
            assert_eq!(
                reading.first().get("comment"),
                Some(format!("<{text}>").as_str()),
                "{script}"
            );
            assert_eq!(
                (reading.first().job_name(), reading.first().iter().count()),
                (text.as_str(), 2)
            );
            let printed =
                std::process::Command::new("sh").args(["-c", &reading.script]).output().unwrap();
            assert_eq!(String::from_utf8(printed.stdout).unwrap(), text);
        }
    }

    #[test]
    fn a_long_value_in_many_places_is_refused() {
        let given = [("text".to_owned(), "a".repeat(30_000))].into();
        let many = "{{text}} ".repeat(30_000);
        for template in [
            template(&format!("#SBATCH -J {many}")),
            JobTemplate { arguments: Some(many.replace("{{", "{'{'")), ..template("true") },
            JobTemplate { directory: Some(many), ..template("true") },
        ] {
            assert!(template.draft(&given).unwrap_err()["text"].contains("1 MiB"));
        }

        let mut crowded = template("true");
        crowded.parameters = vec![crowded.parameters[0].clone(); 201];
        assert!(crowded.validate().unwrap_err().contains("at most 200"));
    }

    #[test]
    fn a_program_that_needs_a_shell_is_refused() {
        for line in [" ", "A=1 fit", "fit > log", "fit 2>&1", "a; b", "a | b", "fit --in=$SCRATCH"]
        {
            assert!(check_command(line).is_err(), "{line}");
        }
        for line in ["./fit --lr=1 2", "awk '{ print $1 }'", "~/a=b/fit"] {
            assert_eq!(check_command(line), Ok(()), "{line}");
        }
    }

    #[test]
    fn wrong_values_and_templates_name_their_fault() {
        let given = [("n", "5"), ("text", "a\n#SBATCH -H"), ("other", "")]
            .map(|(k, v)| (k.to_owned(), v.to_owned()));
        let faults = template("true").fill(&given.into()).unwrap_err();
        assert_eq!(faults.keys().collect::<Vec<_>>(), ["n", "other", "text"]);
        for (script, says) in [
            ("echo {{text}}", "write \"$text\""),
            ("#SBATCH -J {{nope}}", "not a parameter"),
            ("#!/usr/bin/perl\nprint $text", "only a script for sh"),
        ] {
            assert!(template(script).validate().unwrap_err().contains(says), "{script}");
        }
    }
}
