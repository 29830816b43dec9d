//! Checking a template before it is saved.

use hpc_portal_shared::{sbatch, submission::arguments};

use super::{
    parameter::{Parameter, ParameterKind},
    placeholders::{is_directive, placeholders},
    template::{JobTemplate, MAX_PARAMETERS},
};

/// The interpreters that understand the assignments of a template's variables.
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "ksh", "dash"];

impl JobTemplate {
    /// Checks that the template can be filled in. The error starts with the key that is at fault.
    pub fn validate(&self) -> Result<(), String> {
        if self.title.trim().is_empty() {
            return Err("title: a template needs a title".to_owned());
        }

        self.validate_parameters()?;
        self.validate_script_placeholders()?;
        self.validate_placeholders("arguments", self.arguments.as_deref())?;
        self.validate_placeholders("directory", self.directory.as_deref())?;

        if arguments::split(self.arguments.as_deref().unwrap_or_default()).is_err() {
            return Err("arguments: a quote is opened and not closed".to_owned());
        }
        self.validate_interpreter()
    }

    fn validate_parameters(&self) -> Result<(), String> {
        if self.parameters.len() > MAX_PARAMETERS {
            return Err(format!("parameters: a template can have at most {MAX_PARAMETERS}"));
        }

        for (index, parameter) in self.parameters.iter().enumerate() {
            validate_parameter(parameter, &self.parameters[..index])
                .map_err(|fault| format!("parameters[{index}].{fault}"))?;
        }
        Ok(())
    }

    fn validate_script_placeholders(&self) -> Result<(), String> {
        for (number, line) in (1..).zip(self.script.lines()) {
            for name in placeholders(line) {
                let is_parameter = self.parameter(name).is_some();

                if is_directive(line) && !is_parameter {
                    return Err(format!(
                        "script: line {number} uses {{{{{name}}}}}, which is not a parameter"
                    ));
                }
                if !is_directive(line) && is_parameter {
                    return Err(format!(
                        "script: line {number} is not a directive, so write \"${name}\" for {{{{{name}}}}}"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Checks that each placeholder in the text under this key names a parameter.
    fn validate_placeholders(&self, key: &str, text: Option<&str>) -> Result<(), String> {
        let mut names = placeholders(text.unwrap_or_default());

        match names.find(|name| self.parameter(name).is_none()) {
            Some(name) => Err(format!("{key}: {{{{{name}}}}} is not a parameter")),
            None => Ok(()),
        }
    }

    fn validate_interpreter(&self) -> Result<(), String> {
        let interpreter = sbatch::interpreter(&self.script).unwrap_or("sh");
        let is_shell = interpreter.split([' ', '/']).any(|word| SHELLS.contains(&word));

        if !is_shell && let Some(variable) = self.variables().next() {
            return Err(format!("script: only a script for sh or bash can use ${}", variable.name));
        }
        Ok(())
    }
}

fn validate_parameter(parameter: &Parameter, earlier: &[Parameter]) -> Result<(), String> {
    if !is_variable_name(&parameter.name) {
        return Err(
            "name: use lower-case letters, digits and _, and start with a letter".to_owned()
        );
    }
    if earlier.iter().any(|other| other.name == parameter.name) {
        return Err("name: it is used twice".to_owned());
    }
    if parameter.kind == ParameterKind::Choice && parameter.choices.is_empty() {
        return Err("choices: list at least one".to_owned());
    }

    if let Some(default) = &parameter.default {
        parameter.check(default).map_err(|why| format!("default: {why}"))?;
    }
    Ok(())
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}
