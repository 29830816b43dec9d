//! Filling a template in, to get a job.

use std::collections::BTreeMap;

use hpc_portal_shared::{
    sbatch,
    sbatch::words::escape,
    submission::{Draft, arguments},
};

use super::{
    placeholders::{is_directive, placeholders, substitute},
    template::{JobTemplate, MAX_PARAMETERS},
};

/// What the values may take, counted once for each placeholder.
const MAX_FILLED_BYTES: usize = 1 << 20;

/// The values that were given, by the parameter's name.
type Values = BTreeMap<String, String>;
/// What is wrong with each value, by the parameter's name.
type Faults = BTreeMap<String, String>;

impl JobTemplate {
    /// The job, or what is wrong with each value, by the parameter's name.
    pub fn draft(&self, given: &Values) -> Result<Draft, Faults> {
        let script = self.fill(given)?;
        let fill_in = |text: &String| substitute(text, |name| self.value(name, given).to_owned());

        Ok(Draft {
            script,
            // They are cut first, so that a value stays one argument whatever it holds.
            arguments: self.argument_words().iter().map(fill_in).collect(),
            directory: self.directory.as_ref().map(fill_in),
            ..Draft::default()
        })
    }

    /// The job's script alone, or what is wrong with each value, by the parameter's name.
    pub fn fill(&self, given: &Values) -> Result<String, Faults> {
        let faults = self.faults(given);
        if !faults.is_empty() {
            return Err(faults);
        }

        let script = sbatch::edit::mended(&self.script);
        if let Some(name) = self.overflowing_placeholder(&script, given) {
            let why = "in all the places that use them, the values would take more than 1 MiB.";
            return Err([(name, why.to_owned())].into());
        }

        Ok(self.fill_script(&script, given))
    }

    fn faults(&self, given: &Values) -> Faults {
        let unknown_names = given.keys().filter(|name| self.parameter(name).is_none());
        let mut faults: Faults = unknown_names
            .take(MAX_PARAMETERS)
            .map(|name| (name.clone(), "there is no such parameter.".to_owned()))
            .collect();

        for parameter in &self.parameters {
            if let Err(fault) = parameter.check(self.value(&parameter.name, given)) {
                faults.insert(parameter.name.clone(), fault);
            }
        }
        faults
    }

    /// The name of the placeholder at which the values come to take too much. A long value in many
    /// placeholders would multiply.
    fn overflowing_placeholder(&self, script: &str, given: &Values) -> Option<String> {
        let words = self.argument_words();
        let directives = script.lines().filter(|line| is_directive(line));
        let other_texts = words.iter().chain(&self.directory).map(String::as_str);

        let mut bytes = 0;
        for name in directives.chain(other_texts).flat_map(placeholders) {
            bytes += self.value(name, given).len();
            if bytes > MAX_FILLED_BYTES {
                return Some(name.to_owned());
            }
        }
        None
    }

    /// Writes the values into the directives, and assigns the variables before the first command.
    fn fill_script(&self, script: &str, given: &Values) -> String {
        let value_of = |name: &str| self.value(name, given);
        let mut assignments: String = self
            .variables()
            .map(|parameter| parameter.assignment(value_of(&parameter.name)))
            .collect();

        let mut filled = String::new();
        for line in script.lines() {
            if is_directive(line) {
                // A directive whose value is left empty is left out.
                if placeholders(line).all(|name| !value_of(name).is_empty()) {
                    filled += &substitute(line, |name| escape(value_of(name)));
                    filled.push('\n');
                }
                continue;
            }

            let is_command = line.trim_start().starts_with(|first: char| first != '#');
            if is_command && !assignments.is_empty() {
                filled += &std::mem::take(&mut assignments);
                filled.push('\n');
            }

            filled += line;
            filled.push('\n');
        }
        filled
    }

    /// The value that was given for a parameter, or else its default.
    fn value<'a>(&'a self, name: &str, given: &'a Values) -> &'a str {
        let default = self.parameter(name).and_then(|parameter| parameter.default.as_ref());
        given.get(name).or(default).map_or("", String::as_str)
    }

    /// The script's arguments, with their placeholders. A line that cannot be read gives none.
    fn argument_words(&self) -> Vec<String> {
        arguments::split(self.arguments.as_deref().unwrap_or_default()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use serde_json::json;

    use super::*;

    const AWKWARD_PIECES: [&str; 15] = [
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

    fn template(script: &str) -> JobTemplate {
        let parameters = json!([
            { "name": "text" },
            { "name": "n", "type": "number", "most": 4, "default": "1" },
        ]);
        let template = json!({ "title": "t", "script": script, "parameters": parameters });

        serde_json::from_value(template).unwrap()
    }

    fn awkward_text(random: &mut fastrand::Rng) -> String {
        let length = random.usize(1..6);
        (0..length).map(|_| AWKWARD_PIECES[random.usize(..AWKWARD_PIECES.len())]).collect()
    }

    #[test]
    fn any_text_reaches_the_directive_and_the_shell_unchanged() {
        let template = template(
            "#!/bin/sh\n#SBATCH --comment=\"<{{text}}>\" -J {{text}}\nprintf %s \"$text\"",
        );
        let mut random = fastrand::Rng::with_seed(3);

        for _ in 0..100 {
            let text = awkward_text(&mut random);
            let script = template.fill(&[("text".to_owned(), text.clone())].into()).unwrap();

            let reading = sbatch::read(&script);
            let options = reading.first();
            assert_eq!(options.get("comment"), Some(format!("<{text}>").as_str()), "{script}");
            assert_eq!(options.job_name(), text);
            assert_eq!(options.iter().count(), 2);

            let printed = Command::new("sh").args(["-c", &reading.script]).output().unwrap();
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
    fn wrong_values_and_templates_name_their_fault() {
        let given = [("n", "5"), ("text", "a\n#SBATCH -H"), ("other", "")]
            .map(|(name, value)| (name.to_owned(), value.to_owned()));

        let faults = template("true").fill(&given.into()).unwrap_err();
        assert_eq!(faults.keys().collect::<Vec<_>>(), ["n", "other", "text"]);

        for (script, expected) in [
            ("echo {{text}}", "write \"$text\""),
            ("#SBATCH -J {{nope}}", "not a parameter"),
            ("#!/usr/bin/perl\nprint $text", "only a script for sh"),
        ] {
            assert!(template(script).validate().unwrap_err().contains(expected), "{script}");
        }
    }
}
