//! A template as it is saved and listed.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::parameter::Parameter;

pub(super) const MAX_PARAMETERS: usize = 200;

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

impl JobTemplate {
    pub(super) fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// The parameters that the script's commands use as shell variables.
    pub(super) fn variables(&self) -> impl Iterator<Item = &Parameter> {
        let used: HashSet<&str> =
            self.script.split('$').skip(1).filter_map(variable_name).collect();

        self.parameters.iter().filter(move |parameter| used.contains(parameter.name.as_str()))
    }
}

/// The name at the start of the text that follows a `$`.
fn variable_name(after_dollar: &str) -> Option<&str> {
    let text = after_dollar.trim_start_matches(['{', '(', '#']);
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TemplateOrigin {
    Own,
    /// It takes the place of a shipped template that has the same id.
    Centre,
    Shipped,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TemplateEntry {
    pub id: String,
    pub origin: TemplateOrigin,
    /// A save that names it is refused if the template has changed since.
    pub version: String,
    #[serde(flatten)]
    pub template: JobTemplate,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TemplateList {
    pub items: Vec<TemplateEntry>,
}
