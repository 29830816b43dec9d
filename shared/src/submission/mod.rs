//! From what a person typed to a job that Slurm can be asked for.

mod options;
mod script;

use std::collections::BTreeMap;

pub use options::Resources;
use serde::{Deserialize, Serialize};

/// A script, with options as on sbatch's command line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub script: String,
    /// sbatch's long options, without the dashes in front: `{"gpus-per-node": "2"}`.
    #[serde(default)]
    pub options: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The job is not submitted.
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    pub severity: Severity,
    /// The script's line, counted from 1.
    pub line: Option<usize>,
    /// The option at fault.
    pub option: Option<String>,
    pub message: String,
}

impl Problem {
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, line: None, option: None, message: message.into() }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn about(self, option: &str) -> Self {
        Self { option: Some(option.to_owned()), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// A draft, read. It may be submitted when no problem is an error.
#[derive(Clone, Debug)]
pub struct Checked {
    pub script: String,
    pub resources: Resources,
    pub problems: Vec<Problem>,
}

impl Draft {
    pub fn check(&self) -> Checked {
        let mut problems = Vec::new();
        let script = script::mend(&self.script, &mut problems);
        let resources = Resources::read(&self.options, &mut problems);
        Checked { script, resources, problems }
    }
}
